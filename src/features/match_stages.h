// The stages of `match` and `match_stereo`, as each device gets them.
#pragma once

#include <array>
#include <cstdint>

#include "features/keypoint_rows.h"
#include "features/nearest_math.h"

namespace vergence::features::matching {

/// What a look at all the data found. It starts as zeros.
struct Survey {
  std::uint32_t peak_bits;  ///< Of the greatest magnitude in a descriptor. NaN's are above infinity's.
  std::uint32_t has_bad_keypoint;
};

inline constexpr std::uint32_t magnitude_bits = 0x7FFFFFFF;
inline constexpr std::uint32_t infinity_bits = 0x7F800000;

/// Two tables of descriptors. A search from side 0 looks among the rows of side 1, and the other way round.
struct Sets {
  std::array<Plane<const float>, 2> tables;
  std::array<RowsInUse, 2> rows;
  int length;
  Survey* survey;

  VG_HOST_DEVICE DataFault fault() const {
    if (rows[0].fault() != DataFault::none) return rows[0].fault();
    if (rows[1].fault() != DataFault::none) return rows[1].fault();
    if (survey->has_bad_keypoint != 0) return DataFault::keypoint;
    return survey->peak_bits >= infinity_bits ? DataFault::descriptor : DataFault::none;
  }

  bool has_room_for_pairs() const { return rows[0].capacity > 0 && rows[1].capacity > 0; }

  /// Whether there is anything to search, once the survey is done. If not, no `Found` is written or read.
  VG_HOST_DEVICE bool searchable() const {
    return fault() == DataFault::none && rows[0].count() > 0 && rows[1].count() > 0;
  }
};

/// What a search from either side fills in. That from side 1 serves the cross-check, and is null without one.
struct Searches {
  std::array<Found*, 2> found;
  float ratio;

  VG_HOST_DEVICE int sides() const { return found[1] == nullptr ? 1 : 2; }
  VG_INLINE void record(int side, int row, const TwoNearest& nearest) const {
    found[side][row] = nearest.outcome(side == 0 ? ratio : no_ratio_test);
  }
  VG_INLINE bool keeps(int row) const {
    const int index = found[0][row].index;
    return index >= 0 && (sides() == 1 || found[1][index].index == row);
  }
};

/// The members of `Matches`.
struct MatchRows {
  std::int32_t* indices;
  float* distances;
  std::int32_t* second_indices;
  float* second_distances;
  Tally* tally;

  VG_INLINE void write(int place, int row, const Found& found) const {
    indices[2 * place] = row;
    indices[2 * place + 1] = found.index;
    distances[place] = found.distance;
    second_indices[place] = found.second_index;
    second_distances[place] = found.second_distance;
  }
};

struct StereoSearch;

/// Each search begins by setting the survey's peak.
void survey_on_cpu(const Context& context, const Sets& sets);
/// The same launch finds the centre of side 1, unless `centre` is null or that side has no rows.
void survey_on_gpu(const Context& context, const Sets& sets, float* centre);

template <Device::Kind Kind>
struct Backend {
  static void find_nearest(Context& context, const Sets& sets, const Searches& searches);
  /// The pool memory that `find_nearest` takes.
  static std::int64_t scratch_bytes(const Context& context, const Sets& sets, int sides);
  static void find_along_rows(Context& context, const StereoSearch& search);
  /// Lists the rows that are kept, and fills the rest with zeros.
  static void collect(Context& context, const Sets& sets, const Searches& searches, const MatchRows& matches);
};

using Cpu = Backend<Device::Kind::cpu>;
using Cuda = Backend<Device::Kind::cuda>;

}  // namespace vergence::features::matching
