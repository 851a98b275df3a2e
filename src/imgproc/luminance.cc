#include "imgproc/luminance.h"

#include "core/with_backend.h"
#include "imgproc/clahe_stages.h"

namespace vergence::clahe_stages {

AnyImage luminance_of(Context& context, const Plan& plan, const ImageView& picture) {
  const Shape& shape = picture.shape;
  AnyImage luminance(context, picture.type, {shape.width, shape.height, 1, shape.batch});
  if (shape.channels == 2) {
    copy(context, channel_of(picture, 0), luminance);
  } else {
    with_backend<Backend>(context, [&](auto on) { on.take_luminance(context, plan, picture, luminance); });
  }
  return luminance;
}

}  // namespace vergence::clahe_stages
