// Stereo matching on the GPU.
#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
#include "features/nearest_cuda.h"
#include "features/stereo_match_math.h"

namespace vergence::features::matching {
namespace {

/// A block for each side.
__global__ __launch_bounds__(summing_threads) void sort_into_buckets(
    const __grid_constant__ StereoSearch search) {
  __shared__ int places[buckets];
  constexpr int own_buckets = buckets / summing_threads;
  const int first_bucket = threadIdx.x * own_buckets;
  for (int i = 0; i < own_buckets; ++i) places[first_bucket + i] = 0;
  __syncthreads();
  await_earlier_work();
  admit_next_kernel();
  const StereoSide& side = search.sides[blockIdx.x];
  const int rows = search.sets.rows[blockIdx.x].count();
  for (int row = threadIdx.x; row < rows; row += summing_threads) {
    const Spot spot = side.spot(row);
    if (!spot.is_valid()) atomicMax(&search.sets.survey->has_bad_keypoint, 1U);
    atomicAdd(&places[search.bucket(spot)], 1);
  }
  __syncthreads();
  int count = 0;
  for (int i = 0; i < own_buckets; ++i) count += places[first_bucket + i];
  int start = sum_in_block(count).before;
  for (int bucket = first_bucket; bucket < first_bucket + own_buckets; ++bucket) {
    const int size = places[bucket];
    places[bucket] = start;
    side.starts[bucket] = start;
    start += size;
  }
  if (threadIdx.x == 0) side.starts[buckets] = rows;
  __syncthreads();
  for (int row = threadIdx.x; row < rows; row += summing_threads) {
    const Spot spot = side.spot(row);
    side.sorted[atomicAdd(&places[search.bucket(spot)], 1)] = spot;
  }
}

/// A warp for each sorted keypoint from `begin` to below `end`.
__global__ __launch_bounds__(search_threads) void search_along_rows(
    const __grid_constant__ StereoSearch search, int side, int begin, int end) {
  await_earlier_work();
  admit_next_kernel();
  const int place = begin + blockIdx.x * search_warps + warp_in_block();
  if (!search.sets.searchable() || place >= ::min(end, search.sets.rows[side].count())) return;
  const Spot own = search.sides[side].sorted[place];
  // Lanes look the octaves' windows up side by side.
  const StereoSearch::Window of_lane = search.window(side, own, lane() % stereo_octaves);
  WarpSearch warp(search.sets, side, own.row);
  for (int octave = 0; octave < stereo_octaves; ++octave) {
    const auto shared = [&](int value) { return __shfl_sync(whole_warp, value, octave); };
    const StereoSearch::Window window{shared(of_lane.begin), shared(of_lane.count), shared(of_lane.wrap_at),
                                      shared(of_lane.wrap_by)};
    for (int first = 0; first < window.count; first += warp_size) {
      const int i = first + lane();
      const Spot other = search.sides[1 - side].sorted[window[::min(i, window.count - 1)]];
      warp.measure_each(i < window.count && search.admits(side, own, other) ? other.row : -1);
    }
  }
  const TwoNearest& nearest = warp.nearest();
  if (lane() == 0) search.searches.record(side, own.row, nearest);
}

}  // namespace

template <>
void Cuda::find_along_rows(Context& context, const StereoSearch& search) {
  const DeviceGuard guard(context);
  const Sets& sets = search.sets;
  survey_on_gpu(context, sets, nullptr);
  launch_early(context, "match_stereo: sorting keypoints", sort_into_buckets, 2, summing_threads, search);
  if (!sets.has_room_for_pairs()) return;
  for (int side = 0; side < search.searches.sides(); ++side) {
    const int rows = rows_for_a_launch(context, sets, side);
    for (int begin = 0; begin < sets.rows[side].capacity; begin += rows) {
      launch_early(context, "match_stereo: searching along rows", search_along_rows,
                   divide_up(rows, search_warps), search_threads, search, side, begin, begin + rows);
    }
  }
}

}  // namespace vergence::features::matching
