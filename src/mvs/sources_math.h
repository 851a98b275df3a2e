// Where a pixel lands in its sources, and which of them see it.
#if defined(VERGENCE_MVS_SOURCES_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MVS_SOURCES_MATH_H_
#undef VERGENCE_MVS_SOURCES_MATH_H_
#else
#define VERGENCE_MVS_SOURCES_MATH_H_
#endif

#include "mvs/surface_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

/// Along which a pixel of the reference moves, per unit of inverse depth, if its place in the source is held.
struct Parallax {
  VG_INLINE Parallax(const mv::SourceLink& source, const Pixels& pixels)
      : x(mul_add(pixels.x, -source.epipole[2], source.epipole[0])),
        y(mul_add(pixels.y, -source.epipole[2], source.epipole[1])) {}

  VG_INLINE Floats length() const { return square_root(mul_add(x, x, y * y)); }

  Floats x;
  Floats y;
};

struct Projection {
  VG_INLINE Projection(const mv::SourceLink& source, const Pixels& pixels, Floats inverse_depth) {
    const auto coordinate = [&](int i) VG_LAMBDA {
      const float* row = &source.infinite[3 * i];
      return mul_add(inverse_depth, source.shift[i],
                     mul_add(pixels.x, row[0], mul_add(pixels.y, row[1], row[2])));
    };
    depth_ratio = coordinate(2);
    scale = Floats(1.0F) / depth_ratio;
    u = coordinate(0) * scale;
    v = coordinate(1) * scale;
    const auto width = static_cast<float>(source.quads.width);
    const auto height = static_cast<float>(source.quads.height);
    in_frame =
        both(both(both(u > -0.5F, u < width - 0.5F), both(v > -0.5F, v < height - 0.5F)), depth_ratio > 0.0F);
  }

  Floats depth_ratio;
  Floats scale;
  Floats u;
  Floats v;
  Mask in_frame;
};

/// The reprojection error through the source's map, in pixels. It is positive where the point lies before the
/// source's surface, and means nothing outside the frame.
template <bool WithSlopes = false>
VG_INLINE Floats distance_from_map(const mv::SourceLink& source, const Pixels& pixels, const Projection& at,
                                   Floats inverse_depth) {
  const Plane<float>& map = source.map.inverse_depth;
  const Floats u = where(at.in_frame, (at.u + 0.5F) * source.map_scale);
  const Floats v = where(at.in_frame, (at.v + 0.5F) * source.map_scale);
  const Ints column = min(truncated(u), map.width - 1);
  const Ints row = min(truncated(v), map.height - 1);
  const Ints index = row * static_cast<int>(map.stride) + column;
  Floats theirs = gather(map.data, index);
  if constexpr (WithSlopes) {
    theirs = Surface::gathered(source.map, index)
                 .moved(u - to_float(column) - 0.5F, v - to_float(row) - 0.5F)
                 .inverse_depth;
  }
  const Floats excess = inverse_depth - theirs * at.depth_ratio;
  return excess * Parallax(source, pixels).length() / max(mul_add(excess, source.epipole[2], 1.0F), 0.1F);
}

/// The sources that a pixel is matched against.
struct Choice {
  Bits sources;
  /// The inverse depth that makes one pixel of parallax in them.
  Floats pixel;
};

VG_INLINE Floats inverse_depth_per_pixel(const mv::Reference& reference, const Pixels& pixels, Bits sources) {
  Floats count = 0.0F;
  Floats sum = 0.0F;
  for (int i = 0; i < reference.source_count && any(is_set(sources >> i)); ++i) {
    const Mask chosen = is_set(sources & bits(1U << i));
    if (!any(chosen)) continue;
    count = count + where(chosen, 1.0F);
    sum = sum + where(chosen, Parallax(reference.sources[i], pixels).length());
  }
  // Near an epipole there is no parallax at all.
  const float range = reference.greatest_inverse_depth - reference.least_inverse_depth;
  return select(sum * range > count * 4.0F, count / sum, range / 4);
}

/// The first `wanted` sources that see the surface. Since that may be wrong, others make up the number.
VG_INLINE Choice choose_sources(const mv::Reference& reference, const Pixels& pixels, const Surface& surface,
                                int wanted, float hidden_distance) {
  constexpr float most_foreshortening = 0.25F;
  Bits in_frame = 0;
  Bits seeing = 0;
  Floats missing = where(pixels.inside, static_cast<float>(wanted));
  for (int i = 0; i < reference.source_count && any(missing > 0.0F); ++i) {
    const mv::SourceLink& source = reference.sources[i];
    const Projection at(source, pixels, surface.inverse_depth);
    const Parallax parallax(source, pixels);
    // The source's distance from the plane, over the reference's.
    const Floats height = mul_add(
        surface.slope_x, parallax.x,
        mul_add(surface.slope_y, parallax.y, mul_add(surface.inverse_depth, source.epipole[2], 1.0F)));
    Mask sees = both(at.in_frame, height > at.depth_ratio * most_foreshortening);
    if (source.map.inverse_depth.data != nullptr && any(sees)) {
      sees = both(sees, distance_from_map(source, pixels, at, surface.inverse_depth) > -hidden_distance);
    }
    in_frame = in_frame | where(at.in_frame, bits(1U << i));
    seeing = seeing | where(sees, bits(1U << i));
    missing = missing - where(sees, 1.0F);
  }
  const Bits all = bits(~0U >> (32 - reference.source_count));
  Bits chosen = 0;
  for (int i = 0; i < wanted; ++i) {
    const Bits unused = all ^ chosen;
    Bits offered = seeing & unused;
    offered = offered | where(opposite(is_set(offered)), in_frame & unused);
    offered = offered | where(opposite(is_set(offered)), unused);
    chosen = chosen | lowest_bit(offered);
  }
  chosen = where(pixels.inside, chosen);
  return {chosen, inverse_depth_per_pixel(reference, pixels, chosen)};
}

VG_INLINE void compute(const mv::CheckSources& stage, int column, int row) {
  const Pixels pixels(column, row, stage.map);
  const mv::Pinhole& pinhole = stage.reference.pinhole;
  const Floats inverse_depth = Floats::load(stage.map.inverse_depth.data + pixels.offset);
  const Floats ray_x = (pixels.x - pinhole.cx) / pinhole.fx;
  const Floats ray_y = (pixels.y - pinhole.cy) / pinhole.fy;
  const Floats ray_square = mul_add(ray_x, ray_x, mul_add(ray_y, ray_y, 1.0F));
  Bits seeing = 0;
  Bits agreeing = 0;
  for (int i = 0; i < stage.reference.source_count; ++i) {
    const mv::SourceLink& source = stage.reference.sources[i];
    const Projection at(source, pixels, inverse_depth);
    if (!any(at.in_frame)) continue;
    // The source's ray to the point, in the reference's frame.
    const auto& [ex, ey, ez] = source.epipole;
    const Floats x = mul_add(inverse_depth, (ex - pinhole.cx * ez) / pinhole.fx, ray_x);
    const Floats y = mul_add(inverse_depth, (ey - pinhole.cy * ez) / pinhole.fy, ray_y);
    const Floats z = mul_add(inverse_depth, ez, 1.0F);
    const Floats lengths = square_root(ray_square * mul_add(x, x, mul_add(y, y, z * z)));
    const Mask sees = both(at.in_frame, mul_add(x, ray_x, mul_add(y, ray_y, z)) < lengths * stage.max_cosine);
    seeing = seeing | where(sees, bits(1U << i));
    if (source.map.inverse_depth.data == nullptr) continue;
    const Mask agrees =
        magnitude(distance_from_map<true>(source, pixels, at, inverse_depth)) < stage.max_error;
    agreeing = agreeing | where(both(sees, agrees), bits(1U << i));
  }
  seeing.store(stage.seeing + pixels.offset);
  agreeing.store(stage.agreeing + pixels.offset);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
