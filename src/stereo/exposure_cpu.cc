// Measures exposure on the CPU. It is too small a job for threads.
#include <vector>

#include "stereo/exposure_math.h"

namespace vergence::stereo_stages {
namespace {

class Samples {
 public:
  explicit Samples(const std::array<Picture, 2>& pictures) : samples_(exposure_samples) {
    for (int i = 0; i < exposure_samples; ++i) samples_[i] = take_sample(pictures, i);
  }

  template <class Value>
  PerView sum(const Value& value) const {
    PerView sums{};
    for (const Sample& sample : samples_) sums = {sums[0] + value(sample, 0), sums[1] + value(sample, 1)};
    return sums;
  }

  template <class Value>
  PerView greatest(const Value& value) const {
    Sample most{value(samples_[0], 0), value(samples_[0], 1)};
    for (const Sample& sample : samples_)
      most = {std::max(most[0], value(sample, 0)), std::max(most[1], value(sample, 1))};
    return {most[0], most[1]};
  }

 private:
  std::vector<Sample> samples_;
};

}  // namespace

template <>
void Cpu::run(const Context& /*context*/, const MeasureExposure& stage) {
  const Samples samples(stage.pictures);
  std::ranges::copy(gains_for(samples), stage.gains);
}

}  // namespace vergence::stereo_stages
