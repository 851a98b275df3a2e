// Runs the per-pixel stages, and measures exposure, on the CPU.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/pixel_stages_cpu.cc"
#include <hwy/foreach_target.h>

#include <atomic>
#include <variant>

#include "core/for_each_cpu.h"
#include "stereo/features_math.h"
#include "stereo/filters_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

void run_pixel_stage(const Context& context, const st::PixelStage& any_stage) {
  std::visit(
      [&](const auto& stage) HWY_ATTR {
        const auto plane = st::extent(stage);
        for_each_pixel<Words>(context, plane.width, plane.height,
                              [stage](int x, int y) VG_LAMBDA { compute(stage, x, y); });
      },
      any_stage);
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(run_pixel_stage);

template <>
void stereo_stages::Cpu::run(const Context& context, const PixelStage& stage) {
  HWY_DYNAMIC_DISPATCH(run_pixel_stage)(context, stage);
}

template <>
void stereo_stages::Cpu::run(const Context& context, const MeasureExposure& stage) {
  std::array<std::atomic<std::uint64_t>, 2> sums{};
  const auto add_rows = [&](std::int64_t begin, std::int64_t end) {
    for (int view = 0; view < 2; ++view) {
      std::uint64_t sum = 0;
      for (auto row = static_cast<int>(begin); row < end; ++row) {
        for (int column = 0; column < exposure_samples; ++column)
          sum += squared_luma_sample(stage.pictures[view], column, row);
      }
      sums[view] += sum;
    }
  };
  parallel_for(context, exposure_samples, add_rows, exposure_samples / 8);
  for (int view = 0; view < 2; ++view) stage.gains[view] = gain_for(sums[view]);
}

}  // namespace vergence
#endif
