#include <algorithm>
#include <cstring>

#include "core/copy_plan.h"
#include "core/parallel_for.h"

namespace vergence {
namespace {

/// Less than this is not worth waking a thread for.
constexpr std::int64_t bytes_per_task = std::int64_t{512} << 10;
/// Small enough to stay in the first cache while the other channels of the same pixels are copied.
constexpr std::int64_t bytes_per_line = 4096;
/// A shorter axis, such as the channels, makes a poor inner loop.
constexpr std::int64_t shortest_inner_extent = 8;

/// A `FixedBytes` above 0 is the run's length, which turns memcpy into a move or two.
template <int FixedBytes>
void copy_line(const std::byte* source, std::byte* destination, CopyAxis line, std::int64_t run_bytes) {
  for (std::int64_t i = 0; i < line.extent; ++i) {
    std::memcpy(destination + i * line.destination_stride, source + i * line.source_stride,
                FixedBytes > 0 ? FixedBytes : run_bytes);
  }
}

auto line_copier(std::int64_t run_bytes) {
  switch (run_bytes) {
    case 1:
      return copy_line<1>;
    case 2:
      return copy_line<2>;
    case 3:
      return copy_line<3>;
    case 4:
      return copy_line<4>;
    case 8:
      return copy_line<8>;
    default:
      return copy_line<0>;
  }
}

}  // namespace

void copy_on_host(const Context& context, const CopyPlan& plan) {
  if (plan.axis_count == 0) {
    const auto copy_bytes = [&](std::int64_t begin, std::int64_t end) {
      std::memcpy(plan.destination + begin, plan.source + begin, end - begin);
    };
    parallel_for(context, plan.run_bytes, copy_bytes, bytes_per_task);
    return;
  }

  // The inner axis is cut into lines, and the lines of all axes are shared out.
  const int inner = plan.axes[0].extent < shortest_inner_extent && plan.axis_count > 1 ? 1 : 0;
  const std::int64_t line_length =
      std::clamp<std::int64_t>(bytes_per_line / plan.run_bytes, 1, plan.axes[inner].extent);
  std::array<std::int64_t, 4> counts{};
  std::int64_t lines = 1;
  for (int a = 0; a < plan.axis_count; ++a) {
    counts[a] = a == inner ? (plan.axes[a].extent + line_length - 1) / line_length : plan.axes[a].extent;
    lines *= counts[a];
  }
  const auto copy_one_line = line_copier(plan.run_bytes);
  const auto copy_lines = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::byte* source = plan.source;
      std::byte* destination = plan.destination;
      CopyAxis line = plan.axes[inner];
      std::int64_t rest = index;
      for (int a = 0; a < plan.axis_count; rest /= counts[a++]) {
        const std::int64_t position = rest % counts[a] * (a == inner ? line_length : 1);
        source += position * plan.axes[a].source_stride;
        destination += position * plan.axes[a].destination_stride;
        if (a == inner) line.extent = std::min(line_length, line.extent - position);
      }
      copy_one_line(source, destination, line, plan.run_bytes);
    }
  };
  parallel_for(context, lines, copy_lines, bytes_per_task / (line_length * plan.run_bytes));
}

}  // namespace vergence
