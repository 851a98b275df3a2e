#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace vergence::io {

/// None unless the whole word is a number that fits. It may start with a plus sign.
template <class Number>
std::optional<Number> parse_number(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return number;
}

}  // namespace vergence::io
