#pragma once

#include "stereo/stages.h"

namespace vergence::stereo_stages {

/// Calls `work` with the context's back end.
template <class Work>
auto with_backend([[maybe_unused]] const Context& context, const Work& work) {
#if VERGENCE_WITH_CUDA
  if (context.device().is_cuda()) return work(Cuda());
#endif
  return work(Cpu());
}

template <class Stage>
void run(const Context& context, const Stage& stage) {
  with_backend(context, [&](auto backend) { backend.run(context, stage); });
}

}  // namespace vergence::stereo_stages
