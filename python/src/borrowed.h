// The caller's arrays, as views.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "core/function_ref.h"
#include "framework.h"

namespace vergence::python {

/// What an operation takes.
struct Accepted {
  std::span<const ElementType> types;
  int least_rank;
  int most_rank;
  std::int64_t most_channels;
  std::string_view shapes;  ///< For messages, such as "(H, W)".
  std::string_view if_channels_first = "move them last, as by permute(1, 2, 0)";
  Layout layout{};  ///< If there is one, it replaces the rules above for the shape.
};

/// Arrays of exactly these axes.
constexpr Accepted laid_out_as(Layout layout, std::span<const ElementType> types) {
  return {types, 0, 0, 0, {}, {}, layout};
}

/// What an operation with a `layout` option takes.
Accepted images_in(const Argument& layout, std::span<const ElementType> types);

/// The type among `types` that has this NumPy name.
ElementType to_element_type(const Argument& name, std::span<const ElementType> types);

/// The image that an array of these extents holds, and its axes. Throws unless they are accepted.
std::pair<Shape, Layout> checked_shape(const Argument& array, const Accepted& accepted, Extents extents);

inline constexpr std::string_view picture_shapes = "(H, W), or (H, W, C) with C up to 4";
inline constexpr std::array photograph_types{ElementType::u8, ElementType::u16};
inline constexpr Accepted photograph{photograph_types, 2, 3, 4, picture_shapes};
inline constexpr std::array only_float{ElementType::f32};
inline constexpr Accepted float_map{only_float, 2, 2, 1, "(H, W)"};

struct Borrowed {
  nb::object keeper;  ///< The memory stays valid while this lives.
  MutableImageView view;
  Layout layout;
  bool writable = true;
};

/// The stream on which the work on a GPU will run.
using StreamOn = FunctionRef<CUstream_st*(Device)>;

/// Views an array without a copy, unless its bytes are swapped. On a GPU it is ready on `stream_on`'s stream.
/// `is_current` says that this is its own library's current stream.
Borrowed borrow(const Argument& array, const Framework& framework, const Accepted& accepted, bool is_current,
                StreamOn stream_on);

}  // namespace vergence::python
