#pragma once

#include "imgproc/clahe_plan.h"
#include "vergence/image.h"

namespace vergence::clahe_stages {

template <class Byte>
BasicImageView<Byte> channel_of(BasicImageView<Byte> view, int channel) {
  view.data += channel * view.strides.channel;
  view.shape.channels = 1;
  return view;
}

/// Of a picture on the context's device, with two to four channels of aligned elements.
AnyImage luminance_of(Context& context, const Plan& plan, const ImageView& picture);

}  // namespace vergence::clahe_stages
