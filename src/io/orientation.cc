#include "io/orientation.h"

#include "core/interruption.h"
#include "vergence/flip.h"

namespace vergence::io {
namespace {

ImageView bottom_up(ImageView view) {
  view.data += (view.shape.height - 1) * view.strides.row;
  view.strides.row = -view.strides.row;
  return view;
}

}  // namespace

AnyImage turn_upright(Context& context, AnyImage stored, int orientation) {
  if (orientation == 1) return stored;
  // Reading a file never waits for a GPU.
  Context cpu =
      context.device().is_cuda()
          ? Context({.threads = context.threads(), .should_stop = [&] { return should_stop(context); }})
          : context;
  if (orientation <= 4) {
    using enum FlipAxis;
    flip(cpu, stored, stored, {orientation == 2 ? horizontal : orientation == 3 ? both : vertical});
    return stored;
  }
  AnyImage upright(context, stored.type(), upright_shape(stored.shape(), orientation),
                   {.memory = Memory::host});
  const ImageView rows = orientation == 6 || orientation == 7 ? bottom_up(stored) : stored;
  if (orientation <= 6) {
    transpose(cpu, rows, upright);
  } else {
    rotate90(cpu, rows, upright);
  }
  return upright;
}

}  // namespace vergence::io
