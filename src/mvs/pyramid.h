// A view's image and planes at each level.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "mvs/stages.h"
#include "vergence/image.h"

namespace vergence::multiview {

/// The size of a level of a view whose maps have `size`.
Extent extent_of(const Shape& size, int level);

/// The bytes of one 32-bit plane with its margins.
std::int64_t padded_bytes(const Extent& extent);

/// Throws unless `shape` is one that a view's image may have. `name` starts the message.
void check_picture_shape(const Shape& shape, std::string_view name);
void check_picture(const Context& context, const ImageView& image, std::string_view name);

/// 32-bit planes of one size, with zeros in them and in their margins. Copies share the memory.
class PaddedPlanes {
 public:
  PaddedPlanes() = default;
  PaddedPlanes(Context& context, const Extent& extent, int count);

  PaddedPlanes clone(Context& context) const;
  bool empty() const { return buffer_.data() == nullptr; }

  template <class T>
  Plane<T> plane(int index = 0) const {
    static_assert(sizeof(T) == 4);
    return {static_cast<T*>(origin(index)), extent_.width, extent_.height, stride()};
  }

 private:
  void* origin(int index) const;
  std::int64_t stride() const;

  Buffer buffer_;
  Extent extent_{};
};

class Pyramid {
 public:
  static constexpr int planes_per_level = 2;

  Pyramid() = default;
  /// Level 0 is `image` resampled to `size`.
  Pyramid(Context& context, const ImageView& image, const Shape& size, int levels);

  Plane<std::uint32_t> colours(int level) const { return levels_[level].plane<std::uint32_t>(0); }
  Plane<std::uint32_t> quads(int level) const { return levels_[level].plane<std::uint32_t>(1); }

 private:
  std::vector<PaddedPlanes> levels_;
};

/// Owns a SurfaceMap.
struct Surfaces {
  static constexpr int plane_count = 5;

  Surfaces() = default;
  Surfaces(Context& context, const Shape& size, int level_index)
      : planes(context, extent_of(size, level_index), plane_count), level(level_index) {}

  SurfaceMap map() const {
    if (planes.empty()) return {};
    const auto data = [&](int index) { return planes.plane<float>(index).data; };
    return {planes.plane<float>(0), data(1), data(2), data(3), data(4)};
  }

  PaddedPlanes planes;
  int level = 0;
};

}  // namespace vergence::multiview
