#include "io/xmp.h"

#include <fmt/format.h>

#include <optional>

namespace vergence::io {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view spaces = " \t\r\n";

/// The value in `name="value"` or in `<name>value</name>`.
std::optional<std::string_view> find_value(std::string_view xmp, std::string_view name) {
  for (std::size_t at = xmp.find(name, 1); at != none; at = xmp.find(name, at + 1)) {
    std::size_t opening = xmp.find_first_not_of(spaces, at + name.size());
    if (opening == none) break;
    const bool is_element = xmp[at - 1] == '<' && xmp[opening] == '>';
    const bool is_attribute = spaces.find(xmp[at - 1]) != none && xmp[opening] == '=';
    if (!is_element && !is_attribute) continue;
    if (is_attribute) opening = xmp.find_first_of("\"'", opening);
    const std::size_t closing =
        opening == none ? none : xmp.find(is_element ? '<' : xmp[opening], opening + 1);
    if (closing != none) return xmp.substr(opening + 1, closing - opening - 1);
  }
  return std::nullopt;
}

}  // namespace

void set_xmp_value(std::string& xmp, std::string_view name, std::string_view value) {
  if (const auto old = find_value(xmp, name)) xmp.replace(old->data() - xmp.data(), old->size(), value);
}

void swap_xmp_values(std::string& xmp, std::string_view first, std::string_view second) {
  const std::optional<std::string> first_value(find_value(xmp, first));
  const std::optional<std::string> second_value(find_value(xmp, second));
  if (!first_value || !second_value) return;
  set_xmp_value(xmp, first, *second_value);
  set_xmp_value(xmp, second, *first_value);
}

bool erase_xmp_element(std::string& xmp, std::string_view name) {
  const std::string closing = fmt::format("</{}>", name);
  const std::size_t begin = xmp.find(fmt::format("<{}", name));
  const std::size_t end = xmp.find(closing, begin);
  if (end == none) return false;
  xmp.erase(begin, end + closing.size() - begin);
  return true;
}

}  // namespace vergence::io
