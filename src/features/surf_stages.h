// What each stage of SURF reads and writes.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "core/plane.h"
#include "core/rounding.h"
#include "features/keypoint_rows.h"
#include "imgproc/clahe_plan.h"
#include "vergence/surf.h"

/// What is learnt of an image while it is scaled to counts. It starts as zeros.
struct vergence::detail::SurfImageFacts {
  DataFault fault;
  float levels_per_value;
};

namespace vergence::surf_stages {

using ImageFacts = detail::SurfImageFacts;

/// A filter is three lobes wide. This one's tile still fits the 64 KiB of shared memory that Turing has.
inline constexpr int widest_lobe = 13;
/// In pixels. The sums of a wider filter could overflow.
inline constexpr int widest_filter = 1024;
inline constexpr int most_octaves = 7;
inline constexpr int most_cells_across = 16;
inline constexpr int most_cells = most_cells_across * most_cells_across;
/// Of an image that is not plain u8, which keeps 12 bits.
inline constexpr int fine_counts_per_level = 16;

/// How far a filter reaches from its middle sample.
VG_HOST_DEVICE constexpr int reach_of(int lobe) { return 3 * lobe / 2; }

/// Scales a grey image to counts.
struct Quantise {
  ImageView grey;
  clahe_stages::Plan range;
  const clahe_stages::Extremes* extremes;
  Plane<std::uint16_t> counts;
  ImageFacts* facts;
};

/// A variance in the upper half of a float, which is ample for an estimate.
struct ShortVariance {
  static VG_HOST_DEVICE ShortVariance of(float variance) {
    std::uint32_t whole = 0;
    std::memcpy(&whole, &variance, sizeof(whole));
    return {static_cast<std::uint16_t>((whole + 0x8000) >> 16)};
  }

  VG_HOST_DEVICE float value() const {
    const std::uint32_t whole = std::uint32_t{bits} << 16;
    float variance = 0;
    std::memcpy(&variance, &whole, sizeof(whole));
    return variance;
  }

  std::uint16_t bits;
};

/// A keypoint before the strongest are chosen. It is packed, because there is room for every possible one.
struct alignas(8) Candidate {
  /// A correlation stays short of this either way, which keeps the covariance positive definite.
  static constexpr float whole_correlation = 32767;

  float response;
  float x;
  float y;
  float size;
  ShortVariance xx;
  ShortVariance yy;
  std::int16_t correlation;
  std::uint8_t cell;
  std::uint8_t octave : 7;
  std::uint8_t is_dark : 1;
};
static_assert(sizeof(Candidate) == 24 && most_cells <= 256);

/// The tight members of `Keypoints`.
struct KeypointColumns {
  float* xy;
  float* size;
  float* angle;
  float* response;
  float* covariance;
  std::int32_t* octave;
  std::int32_t* sign;
  int capacity;
  Tally* tally;
};

struct Detect {
  Plane<const std::uint32_t> sums;
  int counts_per_level;
  /// May be null, as may the mask's data.
  const ImageFacts* image;
  Plane<const std::uint8_t> mask;
  int octaves;
  /// Of the first octave. Lobes are odd numbers of samples.
  int least_lobe;
  int last_lobe;
  int step;
  float threshold;
  float edge_weight;
  /// In the image's values, or 0 if it is not known.
  float noise;
  Tiles grid;
  /// With room for `most_candidates()`.
  Candidate* candidates;
  KeypointColumns out;

  VG_HOST_DEVICE int first_lobe(int octave) const { return octave == 0 ? least_lobe : 3; }
  VG_HOST_DEVICE int cells() const { return grid.columns * grid.rows; }
  /// An octave's samples.
  VG_HOST_DEVICE int columns(int octave) const { return (sums.width - 1) / (step << octave); }
  VG_HOST_DEVICE int rows(int octave) const { return (sums.height - 1) / (step << octave); }
  /// How far inside a maximum must lie: the next larger filter is read at the neighbours' neighbours.
  static VG_HOST_DEVICE int margin(int lobe) { return reach_of(lobe + 2) + 2; }
  VG_HOST_DEVICE int least_margin(int octave) const { return margin(first_lobe(octave) + 2); }
  /// The samples that may hold a maximum.
  VG_HOST_DEVICE int searched_columns(int octave) const {
    return std::max(columns(octave) - 2 * least_margin(octave), 0);
  }
  VG_HOST_DEVICE int searched_rows(int octave) const {
    return std::max(rows(octave) - 2 * least_margin(octave), 0);
  }

  /// No two maxima are neighbours.
  std::int64_t most_candidates() const {
    std::int64_t most = 0;
    for (int octave = 0; octave < octaves; ++octave) {
      const int searched_lobes = (last_lobe - first_lobe(octave)) / 2 - 1;
      most += std::int64_t{divide_up(searched_columns(octave), 2)} * divide_up(searched_rows(octave), 2) *
              divide_up(searched_lobes, 2);
    }
    return most;
  }
};

struct GivenKeypoints {
  Plane<const float> xy;
  Plane<const float> size;
  /// Its data may be null.
  Plane<const float> angle;
  features::RowsInUse rows;
};

/// Counts the keypoints that a caller gave, unless they or the image are at fault.
struct Admit {
  GivenKeypoints keypoints;
  /// May be null.
  const ImageFacts* image;
  Tally* tally;
};

/// A descriptor has this many samples, and cells, each way.
inline constexpr int patch_side = 16;
inline constexpr int cells_across = 4;
using CellWeights = std::array<std::array<float, patch_side>, cells_across>;

/// Orients the keypoints that have no angle, and describes them.
struct Describe {
  Plane<const std::uint32_t> sums;
  GivenKeypoints keypoints;
  Orientation orientation;
  /// May be null.
  float* angles;
  /// The width is 0 for none.
  Plane<float> descriptors;
  CellWeights weights;
};

/// Declared for both devices, and defined in the surf_*_cpu.cc and surf_*_cuda.cu files.
template <Device::Kind>
struct Backend {
  static void run(const Context& context, const Quantise& stage);
  static void run(Context& context, const Detect& stage);
  static void run(const Context& context, const Admit& stage);
  static void run(const Context& context, const Describe& stage);
};
using Cpu = Backend<Device::Kind::cpu>;
using Cuda = Backend<Device::Kind::cuda>;

}  // namespace vergence::surf_stages
