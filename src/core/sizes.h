// Arithmetic on sizes that cannot overflow, and sizes as text.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>

#include "vergence/image_view.h"

namespace vergence {

/// Stands for every size too large to count. No device has room for it.
inline constexpr std::int64_t too_many_bytes = std::numeric_limits<std::int64_t>::max();

/// Of non-negative numbers, or `too_many_bytes` where that would overflow.
std::int64_t saturating_product(std::initializer_list<std::int64_t> factors);
std::int64_t saturating_sum(std::initializer_list<std::int64_t> terms);

/// Bytes of an image without padding, saturating.
std::int64_t tight_bytes(const Shape& shape, ElementType type);

/// Such as "512 bytes" or "1.50 GiB".
std::string format_bytes(std::int64_t bytes);

}  // namespace vergence
