// What the schedules ask of a device.
#pragma once

#include <cstdint>
#include <variant>

#include "core/interruption.h"
#include "mrf/scalar_stages.h"
#include "vergence/context.h"

namespace vergence::mrf {

/// Fills `grid.costs`. A pixel whose costs are not accepted gets zeros, and is marked.
struct ImportCosts {
  Grid grid;
  Problem problem;
  std::uint8_t* faulty;
};

/// Fills `grid.costs` from the 2x2 blocks of `fine`.
struct CoarsenCosts {
  Grid grid;
  Grid fine;
};

/// Where the multi-scale schedule finds the messages that were sent to a pixel.
struct Inbox {
  /// Starts with one message of zeros, which stands for those from outside the grid.
  const float* messages = nullptr;
  /// Where the senders' messages start. Each has four: to the left, right, up and down.
  std::int64_t first = 0;
  int width = 1;
  int height = 1;
  /// The senders are this much higher in the pyramid, and a pixel gets what its block got. By default the
  /// block is the whole grid, which has no neighbours.
  int levels_up = 31;

  /// A sender's place in its row. Odd pixels follow the even ones, so that each colour lies together.
  VG_HOST_DEVICE static int place(int x, int width) { return (x >> 1) + (x & 1) * (width - width / 2); }
};

/// The pixels of one colour of a checkerboard send their four messages.
struct Exchange {
  Grid grid;
  ChangeCost change_cost;
  Inbox inbox;
  float* sent;
  int colour;
};

/// Writes the results, from `grid.costs` plus any messages in `inbox`.
struct ReadOut {
  Grid grid;
  Inbox inbox;
  int label_count;
  std::int32_t* labels;
  float* beliefs;
};

/// Passes messages along all rows or all columns, forward and then back.
///
/// One volume holds an axis's messages: a forward message is only needed until the backward one that
/// replaces it is sent, and the reverse.
struct Sweep {
  ChangeCost change_cost;
  int labels;  ///< Padded.
  int lines;
  int length;
  int line_stride;  ///< In pixels.
  int step_stride;
  const float* weights;
  /// Costs plus the other axis's messages.
  const float* evidence;
  /// Holds the backward messages afterwards, and before unless `first_visit`.
  float* messages;
  bool first_visit;
  /// The part of a pixel's belief that this axis passes on.
  float share;
  /// `sums` gets `base` plus this axis's messages. Either may be `evidence`.
  const float* base;
  float* sums;
};

using ScalarStage = std::variant<Clear, ImportWeights, CoarsenWeights, SummarisePixels, JoinSummaries>;
using PixelStage = std::variant<ImportCosts, CoarsenCosts, Exchange, ReadOut>;

void run_on_cpu(Context& context, const ScalarStage& stage);
void run_on_cpu(Context& context, const PixelStage& stage);
void run_on_cpu(Context& context, const Sweep& sweep);
void run_on_gpu(Context& context, const ScalarStage& stage);
void run_on_gpu(Context& context, const PixelStage& stage);
void run_on_gpu(Context& context, const Sweep& sweep);

template <class Stage>
void run(Context& context, const Stage& stage) {
  if constexpr (VERGENCE_WITH_CUDA) {
    if (context.device().is_cuda()) {
      stop_if_asked(context);  // Launches block once the GPU's queue is full.
      return run_on_gpu(context, stage);
    }
  }
  run_on_cpu(context, stage);
}

/// The columns of a row that a pixel stage visits: from `first`, every `step`th.
struct Columns {
  int first = 0;
  int step = 1;
};

template <class Stage>
VG_HOST_DEVICE Columns columns_of(const Stage& /*stage*/, int /*y*/) {
  return {};
}

VG_HOST_DEVICE inline Columns columns_of(const Exchange& stage, int y) { return {(y ^ stage.colour) & 1, 2}; }

}  // namespace vergence::mrf
