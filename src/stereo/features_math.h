// The per-pixel stages that turn a picture into what is matched, and into the weights of edges.
#if defined(VERGENCE_STEREO_FEATURES_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_STEREO_FEATURES_MATH_H_
#undef VERGENCE_STEREO_FEATURES_MATH_H_
#else
#define VERGENCE_STEREO_FEATURES_MATH_H_
#endif

#include "stereo/access_math.h"
#include "stereo/picture_math.h"
#include "stereo/tuning.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

VG_INLINE void compute(const st::ShrinkPicture& stage, int x, int y) {
  for (int i = x; i < std::min(x + Words::size, stage.out.width); ++i) st::shrink_pixel(stage, i, y);
}

template <class T>
VG_INLINE std::array<RawWords, 3> read_picture(const Picture& picture, int x, int y, bool mirrored) {
  const T* row = reinterpret_cast<const T*>(picture.rows.row(y));
  const int width = picture.rows.width;
  if (picture.channels == 1) return load_colours<1>(row, x, width, mirrored);
  if (picture.channels == 2) return load_colours<2>(row, x, width, mirrored);
  if (picture.channels == 3) return load_colours<3>(row, x, width, mirrored);
  return load_colours<4>(row, x, width, mirrored);
}

VG_INLINE Words to_grey_levels(Words quarters) { return min((quarters + 2) >> 2, 255); }

VG_INLINE void compute(const st::Normalise& stage, int x, int y) {
  constexpr int brightest = 32767 / 5;  // So that Blur can add five.
  const auto raw = stage.picture.is_16_bit ? read_picture<std::uint16_t>(stage.picture, x, y, stage.mirrored)
                                           : read_picture<std::uint8_t>(stage.picture, x, y, stage.mirrored);
  const st::Gain gain = *stage.gain;
  Colour colour;
  VG_UNROLL
  for (int c = 0; c < 3; ++c) {
    const RawWords signal = max(raw[c], gain.pedestal) - gain.pedestal;
    const RawWords scaled = multiply_high(min(signal, gain.limit) << gain.shift, gain.factor);
    colour[c] = min(same_as<std::int16_t>(scaled), brightest);
    put(stage.colours[c], x, y, to_grey_levels(colour[c]));
  }
  put(stage.out, x, y, (colour[0] + colour[1] + colour[1] + colour[2] + 2) >> 2);
}

/// A 5x5 sum, divided by 8.
VG_INLINE void compute(const st::Blur& stage, int x, int y) {
  Words sum = 0;
  VG_UNROLL
  for (int j = -2; j <= 2; ++j) {
    Words row = 0;
    VG_UNROLL
    for (int i = -2; i <= 2; ++i) row = row + fetch(stage.luma, x + i, y + j);
    sum = sum + (row >> 3);
  }
  put(stage.out, x, y, sum);
}

struct Offset {
  int x;
  int y;
};

/// A bit for each neighbour that passes `test(neighbour, centre)`. `Sign` undoes mirroring, so that a bit
/// means the same in both views.
template <int Sign, class Test>
VG_INLINE Words census(const st::Shorts& source, int x, int y, const std::array<Offset, 8>& neighbours,
                       const Test& test) {
  const Words centre = fetch(source, x, y);
  Words bits = 0;
  VG_UNROLL
  for (int bit = 0; bit < 8; ++bit) {
    const Words neighbour = fetch(source, x + Sign * neighbours[bit].x, y + neighbours[bit].y);
    bits = select(test(neighbour, centre), bits + (1 << bit), bits);
  }
  return bits;
}

template <int Sign>
VG_INLINE void describe(const st::Describe& stage, int x, int y) {
  // The near window is narrow, to keep thin upright objects. The far one reads the blurred picture, and
  // finds shading that noise hides on blank walls.
  constexpr std::array<Offset, 8> above{
      {{-1, -2}, {0, -2}, {1, -2}, {-1, -1}, {0, -1}, {1, -1}, {-2, 0}, {-1, 0}}};
  constexpr std::array<Offset, 8> below{{{1, 0}, {2, 0}, {-1, 1}, {0, 1}, {1, 1}, {-1, 2}, {0, 2}, {1, 2}}};
  constexpr std::array<Offset, 8> far{{{-4, -4}, {4, -4}, {-8, 0}, {-4, 0}, {4, 0}, {8, 0}, {-4, 4}, {4, 4}}};
  const auto is_darker = [](Words neighbour, Words centre) VG_LAMBDA { return neighbour < centre; };
  const auto is_alike = [](Words neighbour, Words centre) VG_LAMBDA {
    return distance(neighbour, centre) < 4 * tuning::far_census_limit * 25 / 8;
  };
  const std::array<Words, 3> bytes{census<Sign>(stage.luma, x, y, above, is_darker),
                                   census<Sign>(stage.luma, x, y, below, is_darker),
                                   census<Sign>(stage.blurred, x, y, far, is_darker)};
  const Words far_mask = census<Sign>(stage.blurred, x, y, far, is_alike);

  const auto slope = [&](int row) VG_LAMBDA {
    return fetch(stage.luma, x + Sign, row) - fetch(stage.luma, x - Sign, row);
  };
  const Words sobel = max(min(slope(y - 1) + slope(y) + slope(y) + slope(y + 1), 2047), -2047);
  const Words gradient = ((sobel * tuning::gradient_gain + 8) >> 4) + 128;

  // Brightness tells a thin object from the texture behind it. On smooth shading, though, a change of
  // lighting between the views would pass for a shift, so there it has no say.
  const Words centre = fetch(stage.luma, x, y);
  const Words texture =
      (distance(fetch(stage.luma, x - 2, y), centre) + distance(fetch(stage.luma, x + 2, y), centre)) >> 3;
  const Words brightness_cap = min(max(texture - tuning::least_texture, 0) >> 1, tuning::brightness_cap);

  // No stencil reads these, so they need no margins.
  const st::Features& out = stage.features;
  VG_UNROLL
  for (int i = 0; i < 3; ++i) bytes[i].store(out.census[i].row(y) + x);
  far_mask.store(out.far_mask.row(y) + x);
  max(min(gradient, 255), 0).store(out.gradient.row(y) + x);
  to_grey_levels(centre).store(out.brightness.row(y) + x);
  brightness_cap.store(out.brightness_cap.row(y) + x);
}

VG_INLINE void compute(const st::Describe& stage, int x, int y) {
  if (stage.mirrored) {
    describe<-1>(stage, x, y);
  } else {
    describe<1>(stage, x, y);
  }
}

/// A coarse cell is centred on its even column, where it is matched.
VG_INLINE void compute(const st::HalveColours& stage, int x, int y) {
  VG_UNROLL
  for (int c = 0; c < 3; ++c) {
    Words sum = 4;
    VG_UNROLL
    for (int j = 0; j < 2; ++j) {
      const std::uint8_t* centre = nearest_row(stage.colours[c], 2 * y + j) + 2 * x;
      sum =
          sum + load_every_other(centre - 1) + (load_every_other(centre) << 1) + load_every_other(centre + 1);
    }
    put(stage.halved[c], x, y, sum >> 3);
  }
}

VG_INLINE Words edge_weights(Words colour_change, int step, int jump, int edge_jump_share) {
  const Words linear = max(Words(tuning::edge_contrast) - colour_change, 0) * (16384 / tuning::edge_contrast);
  const Words flatness = multiply_high(linear, linear);  // From 0 to 4096.
  const auto blend = [&](int flat, int edge_share) VG_LAMBDA {
    return multiply_high(flatness, flat * (16 - edge_share)) + flat * edge_share / 16;
  };
  return blend(step, tuning::edge_step_share) | (blend(jump, edge_jump_share) << 8);
}

VG_INLINE void compute(const st::WeighEdges& stage, int x, int y) {
  const tuning::Smoothness& costs = stage.smoothness;
  const Colour own = fetch_colour(stage.colours, x, y);
  const Words across = contrast(own, fetch_colour(stage.colours, x - 1, y));
  edge_weights(across, costs.step_across, costs.jump_across, tuning::edge_jump_share_across)
      .store(stage.across.row(y) + x);

  // A blank object's top and bottom cells see, and match, the background. Their columns would carry that
  // through the whole object, and outvote its sides.
  const Colour above = fetch_colour(stage.colours, x, y - 1);
  const Words between = contrast(own, above);
  const Words before = contrast(above, fetch_colour(stage.colours, x, y - 3));
  const Words after = contrast(own, fetch_colour(stage.colours, x, y + 2));
  const Words edge_nearby = max(before, after) - (between + min(before, after)) * tuning::blankness_gain;
  edge_weights(max(between, edge_nearby + edge_nearby), costs.step_down, costs.jump_down,
               tuning::edge_jump_share_down)
      .store(stage.down.row(y) + x);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
