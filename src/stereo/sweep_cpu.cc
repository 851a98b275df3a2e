// Sweeps on the CPU. A thread steps along several lines in turn, because each step of one line waits for
// the last: for its minimum, and for stores that shifted loads cannot be forwarded from.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/sweep_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "core/interruption.h"
#include "core/lanes.h"
#include "core/parallel_for.h"
#include "mrf/messages_math.h"
#include "stereo/costs_math.h"
#include "stereo/part_cpu.h"
#include "stereo/sweep_layout_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

/// A cell's cost plus its incoming message, between guards of forbidden labels.
template <class Part, int Parts>
struct Outgoing {
  const std::uint8_t* values;
  int part_count;
  Part lane_minima;

  VG_INLINE int parts() const { return Parts > 0 ? Parts : part_count; }
  VG_INLINE Part part(int i) const { return Part::load(values + i * Part::size); }
  VG_INLINE Part below(int i, int distance) const { return Part::load(values + i * Part::size - distance); }
  VG_INLINE Part above(int i, int distance) const { return Part::load(values + i * Part::size + distance); }
  VG_INLINE Part min_all() const { return least(lane_minima); }
};

/// Going forward keeps the messages. Going back adds both directions' messages to the volume.
template <class Part, int Parts, bool Forward>
void sweep_one_way(const st::Sweep& stage, int first_line, int lines, std::uint8_t* scratch) {
  const st::SweepLayout layout(stage.volume, stage.along_rows);
  const int stride = Parts > 0 ? Parts * Part::size : stage.volume.stride;
  const int length = stage.length();
  const std::int64_t line_bytes = stage.line_bytes();
  const std::int64_t step_bytes = stage.step_bytes();
  const std::int64_t line_edges = stage.line_edges();
  const std::int64_t step_edges = stage.step_edges();
  const int slot = stride + layout.guard;
  std::uint8_t* const volume = stage.volume.data + first_line * line_bytes;
  const std::int16_t* const edges = stage.edges.data + first_line * line_edges + (Forward ? 0 : step_edges);

  std::uint8_t* current = scratch + layout.guard;
  std::uint8_t* next = current + lines * slot;
  std::uint8_t* const messages = scratch + layout.outgoing_bytes;
  std::memset(scratch, st::forbidden, layout.outgoing_bytes);
  std::array<Part, st::SweepLayout::most_lines> minima;
  for (int line = 0; line < lines; ++line) {
    std::memset(current + line * slot, 0, stride);
    minima[line] = 0;
  }

  for (int step = 0; step < length; ++step) {
    const int at = Forward ? step : length - 1 - step;
    const int soon =
        Forward ? std::min(at + layout.prefetch_steps, length - 1) : std::max(at - layout.prefetch_steps, 0);
    const std::int64_t ahead = (soon - at) * step_bytes;
    std::uint8_t* cell = volume + at * step_bytes;
    std::uint8_t* kept = messages + std::int64_t{at} * lines * stride;
    const auto* weights = reinterpret_cast<const std::uint8_t*>(edges + at * step_edges);
    for (int line = 0; line < lines; ++line, cell += line_bytes, kept += stride, weights += 2 * line_edges) {
      Outgoing<Part, Parts> outgoing{current + line * slot, stride / Part::size, minima[line]};
      std::uint8_t* sums = next + line * slot;
      Part lowest = st::forbidden;
      send_message(outgoing, StepOrJump<Part>{weights[0], weights[1]}, [&](int part, Part message) VG_LAMBDA {
        const int label = part * Part::size;
        if (Part::size > 1) __builtin_prefetch(cell + ahead + label);
        const Part cost = Part::load(cell + label);
        if constexpr (Forward) {
          message.store(kept + label);
        } else {
          absorb(cost, Part::load(kept + label), message).store(cell + label);
        }
        const Part sum = add_min(cost, message, st::forbidden);
        sum.store(sums + label);
        lowest = min(lowest, sum);
      });
      minima[line] = lowest;
    }
    std::swap(current, next);
  }
}

void sweep_lines(const st::Sweep& stage, int first_line, int lines, std::uint8_t* scratch) {
  with_cell_form(stage.volume, [&]<class Part, int Parts>() HWY_ATTR {
    sweep_one_way<Part, Parts, true>(stage, first_line, lines, scratch);
    sweep_one_way<Part, Parts, false>(stage, first_line, lines, scratch);
  });
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(sweep_lines);

template <>
std::int64_t stereo_stages::Cpu::sweep_scratch_bytes(const Context& context, const Volume& volume) {
  const auto bytes = [&](bool along_rows) {
    const SweepLayout layout(volume, along_rows);
    return layout.bytes * std::min(concurrency(context), layout.groups);
  };
  return std::max(bytes(true), bytes(false));
}

template <>
void stereo_stages::Cpu::run(const Context& context, const Sweep& stage) {
  const SweepLayout layout(stage.volume, stage.along_rows);
  std::atomic<int> next_group = 0;
  parallel_for(
      context, std::min(concurrency(context), layout.groups), [&](std::int64_t worker, std::int64_t /*end*/) {
        for (int group = next_group++; group < layout.groups; group = next_group++) {
          stop_if_asked(context);
          const int first = group * layout.lines;
          const int lines = std::min(layout.lines, stage.lines() - first);
          HWY_DYNAMIC_DISPATCH(sweep_lines)(stage, first, lines, stage.scratch + worker * layout.bytes);
        }
      });
}

}  // namespace vergence
#endif
