#include "core/sizes.h"

#include <fmt/core.h>

#include <array>

namespace vergence {

std::int64_t saturating_product(std::initializer_list<std::int64_t> factors) {
  std::int64_t product = 1;
  for (const std::int64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product)) product = too_many_bytes;
  }
  return product;
}

std::int64_t saturating_sum(std::initializer_list<std::int64_t> terms) {
  std::int64_t sum = 0;
  for (const std::int64_t term : terms) {
    if (__builtin_add_overflow(sum, term, &sum)) return too_many_bytes;
  }
  return sum;
}

std::int64_t tight_bytes(const Shape& shape, ElementType type) {
  return saturating_product({shape.width, shape.height, shape.channels, shape.batch,
                             static_cast<std::int64_t>(element_size(type))});
}

std::string format_bytes(std::int64_t bytes) {
  if (bytes == too_many_bytes) return "8 EiB or more";
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.2f} {}", amount, units.at(unit));
}

}  // namespace vergence
