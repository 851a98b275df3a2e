#include <vergence/image_io.h>
#include <vergence/stereo.h>

namespace vg = vergence;

int main() {
  vg::Context context(vg::list_gpus().gpus.empty() ? vg::Device::cpu() : vg::Device::cuda());
  const vg::AnyImage left = vg::read_image(context, "left.png");
  const vg::AnyImage right = vg::read_image(context, "right.png");
  vg::write_image(context, "disparity.pfm", vg::stereo(context, left, right).disparity);
}
