#include <fmt/core.h>

#include "core/context_state.h"
#include "core/copy_plan.h"
#include "core/interruption.h"
#include "core/overlap.h"
#include "core/sizes.h"
#include "core/view_checks.h"
#include "vergence/error.h"
#include "vergence/image.h"

namespace vergence {
namespace {

void check_copy(const Context& context, const ImageView& source, const ImageView& destination) {
  check_view(context, source, "copy: the source");
  check_view(context, destination, "copy: the destination");
  if (source.type != destination.type) {
    throw InvalidType(
        fmt::format("copy: the source is {} and the destination {}, but they must be of one type",
                    to_string(source.type), to_string(destination.type)));
  }
  if (source.shape != destination.shape) {
    throw InvalidArgument(
        fmt::format("copy: the source is {} and the destination {}, but they must be of one shape",
                    to_string(source.shape), to_string(destination.shape)));
  }
  if (overlaps_itself(destination)) {
    const Strides& strides = destination.strides;
    throw InvalidArgument(fmt::format(
        "copy: the {} destination overlaps itself, with strides of {} (batch), {} (row), {} (column) and {} "
        "(channel); each element needs its own bytes",
        to_string(destination.shape), strides.batch, strides.row, strides.column, strides.channel));
  }
  if (overlap(source, destination)) {
    throw InvalidArgument("copy: the source and the destination overlap; clone the source first");
  }
}

void copy_within_device(const Context& context, const ImageView& source,
                        const MutableImageView& destination) {
  const CopyPlan plan = plan_copy(source, destination);
  if constexpr (VERGENCE_WITH_CUDA) {
    if (source.device.is_cuda()) return queue_copy_on_gpu(context, plan);
  }
  copy_on_host(context, plan);
}

#if VERGENCE_WITH_CUDA

bool is_tight(const ImageView& view) {
  const MutableImageView tight{nullptr, view.type, view.device, view.shape,
                               detail::interleaved_strides(view.shape, view.type, 0)};
  return plan_copy(view, tight).axis_count == 0;
}

AnyImage staging_beside(Context& context, const ImageView& view) {
  return {
      context, view.type, view.shape, {.memory = view.device.is_cuda() ? Memory::device : Memory::pinned}};
}

/// Where the copy engines cannot cope with the layouts, each end that is not tight is repacked on its side.
void copy_across_bus(Context& context, ImageView source, const MutableImageView& destination) {
  context.state().stream->check_can_wait("copy: a copy from or to the host");
  // A transfer cannot be left once it is queued, because it uses the caller's host memory.
  stop_or_await_stream(context);
  AnyImage packed_source;
  AnyImage packed_destination;
  MutableImageView target = destination;
  if (!is_transfer(plan_copy(source, target)) && !is_tight(source)) {
    packed_source = staging_beside(context, source);
    copy_within_device(context, source, packed_source);
    source = packed_source.view();
  }
  const bool must_unpack = !is_transfer(plan_copy(source, target));
  if (must_unpack) {
    packed_destination = staging_beside(context, destination);
    target = packed_destination.view();
  }
  queue_gpu_transfer(context, plan_copy(source, target));
  if (must_unpack && target.device.is_cuda()) queue_copy_on_gpu(context, plan_copy(target, destination));
  context.state().stream->synchronize();
  if (must_unpack && !target.device.is_cuda()) copy_on_host(context, plan_copy(target, destination));
}

#endif

}  // namespace

void copy(Context& context, ImageView source, MutableImageView destination) {
  check_copy(context, source, destination);
  if (tight_bytes(source.shape, source.type) == 0) return;
#if VERGENCE_WITH_CUDA
  if (source.device.is_cuda() != destination.device.is_cuda())
    return copy_across_bus(context, source, destination);
#endif
  copy_within_device(context, source, destination);
}

}  // namespace vergence
