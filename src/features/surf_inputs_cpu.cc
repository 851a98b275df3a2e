// Quantises an image, and admits keypoints, on the CPU.
#include <atomic>
#include <ranges>

#include "core/parallel_for.h"
#include "features/surf_inputs_math.h"

namespace vergence::surf_stages {

template <>
void Cpu::run(const Context& context, const Quantise& stage) {
  constexpr int pixels_per_task = 1 << 17;
  std::atomic<bool> is_at_fault = false;
  with_type(stage, [&]<class T>(T /*type*/) {
    const auto quantise_rows = [&](std::int64_t begin, std::int64_t end) {
      const Quantiser quantiser(stage);
      const int width = stage.counts.width;
      int faults = 0;
      for (std::int64_t y = begin; y < end; ++y) {
        const T* values = row_of<T>(stage, y);
        std::uint16_t* counts = stage.counts.row(y);
        for (int x = 0; x < width; ++x) {
          counts[x] = quantiser(values[x]);
          faults += is_number(values[x]) ? 0 : 1;
        }
      }
      if (faults > 0) is_at_fault = true;
    };
    parallel_for(context, stage.counts.height, quantise_rows, pixels_per_task / stage.counts.width + 1);
  });
  *stage.facts = {is_at_fault ? DataFault::image : DataFault::none, Quantiser(stage).levels_per_value()};
}

template <>
void Cpu::run(const Context& /*context*/, const Admit& stage) {
  const auto rows = std::views::iota(0, stage.keypoints.rows.count());
  *stage.tally =
      tally_of(stage, std::ranges::all_of(rows, [&](int row) { return is_sound(stage.keypoints, row); }));
}

}  // namespace vergence::surf_stages
