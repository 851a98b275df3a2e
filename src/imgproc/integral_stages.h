// An integral image is made in bands of rows. The sums of each column above a band come first. Then the band
// carries them down, row by row, and a table's row is the running sum of those.
#pragma once

#include <cstdint>
#include <type_traits>

#include "imgproc/planes.h"
#include "vergence/context.h"

namespace vergence::integral_stages {

struct Job {
  ImageView image_view;
  InputPlanes image;
  OutputPlanes table;
  ElementType table_type;
  std::int64_t width;  ///< Of the image.
  std::int64_t height;
  std::int64_t planes;
  int channels;  ///< In a plane.
  bool squared;
};

/// Calls `work` with a value of the image's type and one of the sums'. Signed sums have the same bits.
template <class Work>
void with_types(const Job& job, const Work& work) {
  const auto with_sum = [&](auto value) {
    if (job.table_type == ElementType::i64) return work(value, std::uint64_t());
    work(value, std::uint32_t());
  };
  if (job.image_view.type == ElementType::f32) return work(float(), double());
  if (job.image_view.type == ElementType::u8) return with_sum(std::uint8_t());
  with_sum(std::uint16_t());
}

/// What a pixel adds to a sum.
template <class Sum, class T>
VG_HOST_DEVICE Sum term_of(T value, bool squared) {
  const std::conditional_t<std::is_integral_v<T>, std::uint32_t, double> wide = value;
  return squared ? wide * wide : wide;
}

template <Device::Kind>
struct Backend {
  static void run(Context& context, const Job& job);
};

}  // namespace vergence::integral_stages
