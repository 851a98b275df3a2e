// The GPU's stages before and after a search.
#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
#include "core/rounding.h"
#include "features/match_cuda.h"
#include "features/match_stages.h"
#include "features/nearest_bound.h"

namespace vergence::features::matching {
namespace {

constexpr int survey_threads = 256;
constexpr int survey_warps = survey_threads / warp_size;
/// Each block counts the kept rows before its own, which is cheaper than another launch while they are few.
constexpr int most_collect_blocks = 32;

/// The last block finds the centre. The others' warps take a row at a time.
__global__ __launch_bounds__(survey_threads) void survey_descriptors(const __grid_constant__ Sets sets,
                                                                     float* centre) {
  __shared__ std::uint32_t peaks[survey_warps];
  admit_next_kernel();
  const int blocks = gridDim.x - 1;
  if (blockIdx.x == blocks) {
    const int rows = sets.rows[1].count();
    if (centre == nullptr || rows == 0) return;
    for (int column = threadIdx.x; column < sets.length; column += survey_threads)
      centre[column] = centre_of(sets.tables[1], rows, column);
    return;
  }
  const int first_rows = sets.rows[0].count();
  const int rows = first_rows + sets.rows[1].count();
  std::uint32_t peak = 0;
  for (int row = blockIdx.x * survey_warps + warp_in_block(); row < rows; row += blocks * survey_warps) {
    const float* values = row < first_rows ? sets.tables[0].row(row) : sets.tables[1].row(row - first_rows);
    for (int i = lane(); i < sets.length; i += warp_size)
      peak = ::max(peak, __float_as_uint(values[i]) & magnitude_bits);
  }
  peak = ~least_across<warp_size>(~peak);
  if (lane() == 0) peaks[warp_in_block()] = peak;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (const std::uint32_t other : peaks) peak = ::max(peak, other);
  atomicMax(&sets.survey->peak_bits, peak);
}

__global__ __launch_bounds__(summing_threads) void collect_matches(const __grid_constant__ Sets sets,
                                                                   const __grid_constant__ Searches searches,
                                                                   const __grid_constant__ MatchRows matches,
                                                                   int rows_of_block) {
  await_earlier_work();
  const int capacity = sets.rows[0].capacity;
  const int rows = sets.searchable() ? sets.rows[0].count() : 0;
  const int begin = blockIdx.x * rows_of_block;
  const int end = ::min(begin + rows_of_block, capacity);
  int kept = 0;
  for (int row = threadIdx.x; row < ::min(begin, rows); row += summing_threads) kept += searches.keeps(row);
  kept = sum_in_block(kept).total;
  for (int first = begin; first < end; first += summing_threads) {
    const int row = first + threadIdx.x;
    const bool keeps = row < rows && searches.keeps(row);
    const BlockSum sum = sum_in_block(keeps);
    const int place = kept + sum.before;
    if (keeps) {
      matches.write(place, row, searches.found[0][row]);
    } else if (row < end) {
      // Dropped rows clear the places from the last backwards, so nobody needs the final count.
      matches.write(capacity - 1 - (row - place), 0, {});
    }
    kept += sum.total;
  }
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *matches.tally = {kept, sets.fault()};
}

}  // namespace

void survey_on_gpu(const Context& context, const Sets& sets, float* centre) {
  const DeviceGuard guard(context);
  const int blocks = std::min(divide_up(sets.rows[0].capacity + sets.rows[1].capacity, survey_warps),
                              8 * multiprocessor_count(context) - 1);
  survey_descriptors<<<blocks + 1, survey_threads, 0, context.stream()>>>(sets, centre);
  check_launch("match: checking descriptors");
}

template <>
void Cuda::collect(Context& context, const Sets& sets, const Searches& searches, const MatchRows& matches) {
  const DeviceGuard guard(context);
  const int rows = std::max(sets.rows[0].capacity, 1);
  const int rows_of_block = round_up(divide_up(rows, most_collect_blocks), summing_threads);
  launch_early(context, "match: collecting matches", collect_matches, divide_up(rows, rows_of_block),
               summing_threads, sets, searches, matches, rows_of_block);
}

}  // namespace vergence::features::matching
