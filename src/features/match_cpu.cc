// The CPU's stages before and after a search.
#include <bit>
#include <mutex>

#include "core/parallel_for.h"
#include "features/match_stages.h"

namespace vergence::features::matching {
namespace {

constexpr int values_for_a_thread = 1 << 17;

std::uint32_t peak_bits_of(const Plane<const float>& table, std::int64_t begin, std::int64_t end) {
  std::int32_t peak = 0;  // Every instruction set compares signed lanes.
  for (std::int64_t row = begin; row < end; ++row) {
    const float* values = table.row(row);
    for (int i = 0; i < table.width; ++i)
      peak = std::max<std::int32_t>(peak, std::bit_cast<std::uint32_t>(values[i]) & magnitude_bits);
  }
  return peak;
}

}  // namespace

void survey_on_cpu(const Context& context, const Sets& sets) {
  std::mutex mutex;
  for (const int side : {0, 1}) {
    if (sets.rows[side].count() == 0) continue;
    const auto look = [&](std::int64_t begin, std::int64_t end) {
      const std::uint32_t peak = peak_bits_of(sets.tables[side], begin, end);
      const std::scoped_lock lock(mutex);
      sets.survey->peak_bits = std::max(sets.survey->peak_bits, peak);
    };
    parallel_for(context, sets.rows[side].count(), look, 1 + values_for_a_thread / sets.length);
  }
}

template <>
void Cpu::collect(Context& /*context*/, const Sets& sets, const Searches& searches,
                  const MatchRows& matches) {
  const int rows = sets.searchable() ? sets.rows[0].count() : 0;
  int kept = 0;
  for (int row = 0; row < rows; ++row) {
    if (searches.keeps(row)) matches.write(kept++, row, searches.found[0][row]);
  }
  for (int place = kept; place < sets.rows[0].capacity; ++place) matches.write(place, 0, {});
  *matches.tally = {kept, sets.fault()};
}

}  // namespace vergence::features::matching
