// Runs the stages on the GPU, a thread for each pixel.

#include <variant>

#include "core/for_each_cuda.h"
#include "mvs/fit_math.h"
#include "mvs/fusion_math.h"
#include "mvs/prior_math.h"
#include "mvs/search_math.h"

namespace vergence::gpu {
namespace {

template <class Stage>
struct Compute {
  Stage stage;

  VG_INLINE void operator()(int x, int y) const { compute(stage, x, y); }
};

}  // namespace

/// Warps differ widely in their trials, so blocks are small. Three leave just enough registers for a window.
template <>
struct PixelBlocks<Compute<multiview::Search>> {
  static constexpr int rows = 4;
  static constexpr int resident = 3;
};

namespace {

template <class... Stages>
void launch(const Context& context, const std::variant<Stages...>& any_stage) {
  std::visit(
      [&]<class Stage>(const Stage& stage) {
        for_each_pixel(context, stage.extent().width, stage.extent().height, Compute<Stage>{stage});
      },
      any_stage);
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence::multiview {

template <>
void Backend<Device::Kind::cuda>::run(const Context& context, const VectorStage& stage) {
  gpu::launch(context, stage);
}

template <>
void Backend<Device::Kind::cuda>::run(const Context& context, const PixelStage& stage) {
  gpu::launch(context, stage);
}

}  // namespace vergence::multiview
