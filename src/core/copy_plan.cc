#include "core/copy_plan.h"

#include <algorithm>
#include <limits>

#include "core/axes.h"

namespace vergence {

CopyPlan plan_copy(const ImageView& source, const MutableImageView& destination) {
  CopyPlan plan{.source = source.data,
                .destination = destination.data,
                .run_bytes = static_cast<std::int64_t>(element_size(source.type))};
  const auto from = axes_of(source);
  const auto to = axes_of(destination);
  std::array<CopyAxis, 4> axes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i] = {to[i].extent, from[i].stride, to[i].stride};
    if (to[i].extent > 1 && to[i].stride < 0) {  // Walk it from the other end.
      plan.source += (to[i].extent - 1) * from[i].stride;
      plan.destination += (to[i].extent - 1) * to[i].stride;
      axes[i] = {to[i].extent, -from[i].stride, -to[i].stride};
    }
  }
  std::sort(axes.begin(), axes.end(),
            [](const CopyAxis& a, const CopyAxis& b) { return a.destination_stride < b.destination_stride; });

  for (const CopyAxis& axis : axes) {
    if (axis.extent == 1) continue;
    CopyAxis run{plan.run_bytes, 1, 1};
    CopyAxis& inner = plan.axis_count == 0 ? run : plan.axes[plan.axis_count - 1];
    if (axis.source_stride == inner.extent * inner.source_stride &&
        axis.destination_stride == inner.extent * inner.destination_stride) {
      inner.extent *= axis.extent;
      plan.run_bytes = run.extent;
    } else {
      plan.axes[plan.axis_count++] = axis;
    }
  }
  return plan;
}

bool is_transfer(const CopyPlan& plan) {
  constexpr std::int64_t shortest_row = 64;                                // Each row has a fixed cost.
  constexpr std::int64_t longest_pitch = std::numeric_limits<int>::max();  // cudaDeviceProp::memPitch.
  const auto is_pitch = [&](std::int64_t stride) {
    return stride >= plan.run_bytes && stride <= longest_pitch;
  };
  const CopyAxis& rows = plan.axes[0];
  return plan.axis_count == 0 || (plan.axis_count == 1 && plan.run_bytes >= shortest_row &&
                                  is_pitch(rows.source_stride) && is_pitch(rows.destination_stride));
}

}  // namespace vergence
