#pragma once

#include "core/with_backend.h"
#include "stereo/stages.h"

namespace vergence::stereo_stages {

template <class Stage>
void run(const Context& context, const Stage& stage) {
  with_backend<Backend>(context, [&](auto backend) { backend.run(context, stage); });
}

}  // namespace vergence::stereo_stages
