// Runs the per-pixel stages on the CPU.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/pixel_stages_cpu.cc"
#include <hwy/foreach_target.h>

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

}  // namespace vergence
#endif
