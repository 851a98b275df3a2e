// Runs the stages that take a vector of pixels at a time on the CPU.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mvs/vector_stages_cpu.cc"
#include <hwy/foreach_target.h>

#include <variant>

#include "core/for_each_cpu.h"
#include "mvs/fit_math.h"
#include "mvs/search_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

void run_vector_stage(const Context& context, const mv::VectorStage& any_stage) {
  std::visit(
      [&](const auto& stage) HWY_ATTR {
        for_each_pixel<Floats>(context, stage.extent().width, stage.extent().height,
                               [stage](int x, int y) VG_LAMBDA { compute(stage, x, y); });
      },
      any_stage);
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(run_vector_stage);

template <>
void multiview::Backend<Device::Kind::cpu>::run(const Context& context, const VectorStage& stage) {
  HWY_DYNAMIC_DISPATCH(run_vector_stage)(context, stage);
}

}  // namespace vergence
#endif
