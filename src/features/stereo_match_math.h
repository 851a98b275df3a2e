// Which keypoints of a rectified pair may match, and where to look for them. Each side is sorted into
// buckets, by octave and by band of rows. Their order within a bucket changes no result.
#pragma once

#include <cmath>

#include "features/match_stages.h"

namespace vergence::features::matching {

/// Higher octaves count as the last of these, and negative ones as the first.
inline constexpr int stereo_octaves = 8;
/// Bands wrap round, so any y has one.
inline constexpr int bands = 512;
inline constexpr int buckets = stereo_octaves * bands;

struct Spot {
  float x;
  float y;
  float size;
  int octave;
  int sign;
  int row;

  VG_INLINE bool is_valid() const {
    constexpr float greatest = std::numeric_limits<float>::max();
    return std::abs(x) <= greatest && std::abs(y) <= greatest && size > 0 && size <= greatest;
  }
};

struct StereoSide {
  /// The last three have no data unless both sides give them.
  Plane<const float> xy;
  Plane<const float> size;
  Plane<const std::int32_t> octave;
  Plane<const std::int32_t> sign;
  Spot* sorted;
  int* starts;  ///< Of each bucket, and the end of the last.

  VG_INLINE Spot spot(int row) const {
    // OpenCV's SIFT keeps more above the octave's byte.
    const int level = octave.data == nullptr ? 0 : (*octave.row(row) & 127) - (*octave.row(row) & 128);
    return {xy.row(row)[0],
            xy.row(row)[1],
            size.data == nullptr ? 1 : *size.row(row),
            std::min(std::max(level, 0), stereo_octaves - 1),
            sign.data == nullptr ? 0 : *sign.row(row),
            row};
  }
};

struct StereoSearch {
  Sets sets;
  Searches searches;
  std::array<StereoSide, 2> sides;
  float min_disparity;
  float max_disparity;
  float row_tolerance;
  float max_size_ratio;
  float bands_in_a_pixel;  ///< In octave 0.

  VG_INLINE float tolerance(int octave, int other_octave) const {
    return row_tolerance * static_cast<float>(1 << std::max(octave, other_octave));
  }

  /// `own` is on `side`. Most pairs fail, unpredictably, so there are no branches.
  VG_INLINE bool admits(int side, const Spot& own, const Spot& other) const {
    const float disparity = side == 0 ? own.x - other.x : other.x - own.x;
    const bool is_in_row = std::abs(own.y - other.y) <= tolerance(own.octave, other.octave);
    const bool is_of_a_size =
        std::max(own.size, other.size) <= max_size_ratio * std::min(own.size, other.size);
    return (own.sign == other.sign) & is_in_row & (disparity >= min_disparity) & (disparity < max_disparity) &
           is_of_a_size;
  }

  /// It never falls as `y` grows.
  VG_INLINE int band(float y, int octave) const {
    const float unlimited = y * bands_in_a_pixel;
    return static_cast<int>(std::min(std::max(unlimited, -0x1p29F), 0x1p29F)) >> octave;
  }

  VG_INLINE int bucket(const Spot& spot) const {
    return spot.is_valid() ? spot.octave * bands + (band(spot.y, spot.octave) & (bands - 1)) : 0;
  }

  /// The other side's sorted keypoints of one octave that may lie near enough to the row of `own`.
  struct Window {
    int begin;
    int count;
    int wrap_at;
    int wrap_by;

    VG_INLINE int operator[](int i) const { return begin + i < wrap_at ? begin + i : begin + i - wrap_by; }
  };

  VG_INLINE Window window(int side, const Spot& own, int octave) const {
    const int* starts = sides[1 - side].starts + octave * bands;
    const float reach = tolerance(own.octave, octave) * 1.001F;  // `admits` rounds its difference.
    const int lowest = band(own.y - reach, octave);
    const int first = lowest & (bands - 1);
    const int end = first + std::min(band(own.y + reach, octave) - lowest, bands - 1) + 1;
    const int all = starts[bands] - starts[0];
    const int past = end <= bands ? starts[end] : starts[end - bands] + all;
    return {starts[first], past - starts[first], starts[bands], all};
  }
};

}  // namespace vergence::features::matching
