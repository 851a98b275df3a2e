// Runs the per-pixel stages on the GPU.

#include <variant>

#include "core/for_each_cuda.h"
#include "stereo/features_math.h"
#include "stereo/filters_math.h"

namespace vergence::gpu {
namespace {

template <class Stage>
struct Compute {
  Stage stage;

  VG_INLINE void operator()(int x, int y) const { compute(stage, x, y); }
};

}  // namespace
}  // namespace vergence::gpu

namespace vergence::stereo_stages {

template <>
void Cuda::run(const Context& context, const PixelStage& any_stage) {
  std::visit(
      [&]<class Stage>(const Stage& stage) {
        const auto plane = extent(stage);
        gpu::for_each_pixel(context, plane.width, plane.height, gpu::Compute<Stage>{stage});
      },
      any_stage);
}

}  // namespace vergence::stereo_stages
