// What becomes of each pixel and each keypoint that a caller gives.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "features/surf_stages.h"

namespace vergence::surf_stages {

VG_HOST_DEVICE inline bool is_number(float value) { return std::fabs(value) <= FLT_MAX; }

class Quantiser {
 public:
  VG_HOST_DEVICE explicit Quantiser(const Quantise& stage) {
    const clahe_stages::Binning range = stage.range.binning_of(stage.extremes, 0);
    // Halves, because the difference of two floats may overflow.
    half_low_ = range.low / 2;
    half_width_ = std::max(range.high / 2 - half_low_, FLT_TRUE_MIN);
  }

  VG_HOST_DEVICE float levels_per_value() const { return 255.0F / 2 / half_width_; }

  /// NaN gives 0.
  VG_HOST_DEVICE std::uint16_t operator()(float value) const {
    constexpr float white = 255 * fine_counts_per_level;
    const float counts = (value / 2 - half_low_) / half_width_ * white + 0.5F;
    const float above_black = counts > 0 ? counts : 0;
    return static_cast<std::uint16_t>(above_black < white ? above_black : white);
  }

 private:
  float half_low_;
  float half_width_;
};

template <class Work>
void with_type(const Quantise& stage, const Work& work) {
  if (stage.grey.type == ElementType::u8) return work(std::uint8_t());
  if (stage.grey.type == ElementType::u16) return work(std::uint16_t());
  work(float());
}

template <class T>
VG_HOST_DEVICE const T* row_of(const Quantise& stage, std::int64_t y) {
  return reinterpret_cast<const T*>(stage.grey.data + y * stage.grey.strides.row);
}

VG_HOST_DEVICE inline bool is_sound(const GivenKeypoints& keypoints, int row) {
  const float* xy = keypoints.xy.row(row);
  const float size = *keypoints.size.row(row);
  return is_number(xy[0]) && is_number(xy[1]) && is_number(size) && size > 0 &&
         (keypoints.angle.data == nullptr || is_number(*keypoints.angle.row(row)));
}

VG_HOST_DEVICE inline Tally tally_of(const Admit& stage, bool all_are_sound) {
  const features::RowsInUse& rows = stage.keypoints.rows;
  if (stage.image != nullptr && stage.image->fault != DataFault::none) return {0, stage.image->fault};
  return all_are_sound ? Tally{rows.count(), rows.fault()} : Tally{0, DataFault::keypoint};
}

}  // namespace vergence::surf_stages
