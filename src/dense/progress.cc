#include "dense/progress.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

namespace vergence {

std::string_view to_string(DenseStage stage) {
  constexpr std::array<std::string_view, 4> names{"reading", "PatchMatch", "fusion", "writing"};
  return names.at(std::to_underlying(stage));
}

namespace reconstruction {
namespace {

constexpr std::array stage_members{&DenseSeconds::reading, &DenseSeconds::patch_match, &DenseSeconds::fusion,
                                   &DenseSeconds::writing};

// Typical times, of which only the proportions matter.
constexpr DenseSeconds typical_on_cpu{1, 88, 10, 1};
constexpr DenseSeconds typical_on_gpu{20, 45, 10, 25};

/// Less progress than this says too little about the pace.
constexpr double least_telling_share = 0.01;

}  // namespace

Progress::Progress(const DenseCallbacks& callbacks, Device device, bool solves, bool fuses)
    : callbacks_(callbacks), expected_(device.is_cuda() ? typical_on_gpu : typical_on_cpu) {
  if (!solves) expected_.patch_match = 0;
  if (!fuses) expected_.fusion = 0;
  begin(DenseStage::reading);
}

void Progress::begin(DenseStage stage) {
  stop_clock();
  if (stage_ == DenseStage::reading) read_share_ = to_;
  stage_ = stage;
  const auto ahead = std::span(stage_members).subspan(std::to_underlying(stage));
  double expected_ahead = 0;
  for (const auto member : ahead) expected_ahead += expected_.*member;
  from_ = to_;
  to_ = std::lerp(from_, 1.0, expected_.*ahead.front() / expected_ahead);
  advance(0);
}

void Progress::advance(double share) const {
  if (!callbacks_.progress) return;
  DenseProgress progress{stage_, std::lerp(from_, to_, std::clamp(share, 0.0, 1.0))};
  if (stage_ != DenseStage::reading && progress.done - read_share_ >= least_telling_share) {
    const double worked = seconds_.patch_match + seconds_.fusion +
                          std::chrono::duration<double>(Clock::now() - stage_start_).count();
    progress.seconds_left = worked * (1 - progress.done) / (progress.done - read_share_);
  }
  callbacks_.progress(progress);
}

DenseSeconds Progress::finish() {
  stop_clock();
  advance(1);
  return seconds_;
}

void Progress::note(const std::string& line) const {
  if (callbacks_.note) callbacks_.note(line);
}

void Progress::stop_clock() {
  const Clock::time_point now = Clock::now();
  seconds_.*stage_members.at(std::to_underlying(stage_)) +=
      std::chrono::duration<double>(now - stage_start_).count();
  stage_start_ = now;
}

}  // namespace reconstruction
}  // namespace vergence
