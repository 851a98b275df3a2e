#pragma once

#include <vips/vips.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "vergence/image_view.h"

namespace vergence::io {

/// Runs `attempt`, which calls libvips and says whether it succeeded, with libvips started and its warnings
/// kept off the error stream. Returns libvips' message if it fails.
///
/// libvips has one error buffer for all threads, so a failed attempt is repeated alone to learn its cause.
std::optional<std::string> vips_failure(const std::function<bool()>& attempt);

/// Releases without the warnings that codecs give as they close.
struct VipsRelease {
  void operator()(void* object) const;
};

template <class Object>
using VipsPointer = std::unique_ptr<Object, VipsRelease>;

struct VipsType {
  ElementType element;
  VipsBandFormat band;
};

inline constexpr auto vips_types = std::to_array<VipsType>({
    {ElementType::u8, VIPS_FORMAT_UCHAR},
    {ElementType::u16, VIPS_FORMAT_USHORT},
    {ElementType::i16, VIPS_FORMAT_SHORT},
    {ElementType::i32, VIPS_FORMAT_INT},
    {ElementType::u32, VIPS_FORMAT_UINT},
    {ElementType::f32, VIPS_FORMAT_FLOAT},
    {ElementType::f64, VIPS_FORMAT_DOUBLE},
});

}  // namespace vergence::io
