#pragma once

#include <cstdint>

#include "core/portable.h"
#include "vergence/image_view.h"

namespace vergence {

/// A view as kernels walk it: planes, each with rows of adjacent pixels. An interleaved image is one plane,
/// and a channel-first image has one for each channel.
template <class Byte>
struct Planes {
  Planes(const BasicImageView<Byte>& view, bool planar)
      : data(view.data), strides(view.strides), per_image(planar ? view.shape.channels : 1) {}

  VG_HOST_DEVICE Byte* row(std::uint32_t plane, std::int64_t y) const {
    const std::uint32_t image = per_image == 1 ? plane : plane / per_image;
    return data + image * strides.batch + (plane - image * per_image) * strides.channel + y * strides.row;
  }

  bool has_rows_aligned_to(int bytes) const {
    const std::int64_t between_planes = strides.batch | (per_image == 1 ? 0 : strides.channel);
    return (reinterpret_cast<std::intptr_t>(data) | strides.row | between_planes) % bytes == 0;
  }

  Byte* data;
  Strides strides;
  std::uint32_t per_image;
};

using InputPlanes = Planes<const std::byte>;
using OutputPlanes = Planes<std::byte>;

}  // namespace vergence
