// Turns each stage's progress into that of the whole call, and times the stages.
#pragma once

#include <chrono>
#include <string>

#include "vergence/dense.h"

namespace vergence::reconstruction {

class Progress {
 public:
  /// The call starts with reading. It may go on to make maps, and to fuse them.
  Progress(const DenseCallbacks& callbacks, Device device, bool solves, bool fuses);

  /// Stages come in their order, and some may be left out.
  void begin(DenseStage stage);
  /// `share` of the current stage is done.
  void advance(double share) const;
  DenseSeconds finish();

  void note(const std::string& line) const;

 private:
  using Clock = std::chrono::steady_clock;

  void stop_clock();

  const DenseCallbacks& callbacks_;
  DenseSeconds expected_;
  DenseSeconds seconds_;
  DenseStage stage_ = DenseStage::reading;
  Clock::time_point stage_start_ = Clock::now();
  /// The shares of the whole at which the stage starts and ends.
  double from_ = 0;
  double to_ = 0;
  /// The time left goes by the pace since the end of reading.
  double read_share_ = 0;
};

}  // namespace vergence::reconstruction
