// What flips, transposes and turns come down to.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "imgproc/planes.h"
#include "vergence/context.h"

namespace vergence::flip_stages {

/// How a row of the destination is made. Reversing the rows' order is only a negative stride.
enum class Move : std::uint8_t {
  copy,       ///< From the same row of the source. Its pixels are single bytes.
  mirror,     ///< From the same row, backwards.
  transpose,  ///< From the column of the same number.
};

struct Job {
  Move move;
  InputPlanes source;
  OutputPlanes destination;
  std::int64_t width;  ///< Of the destination.
  std::int64_t height;
  std::int64_t planes;
  int pixel_bytes;
  /// The source is made from the destination, too. Not for a transpose.
  bool exchange;
};

/// Calls `work` with `bytes` as a constant, if that is the size of a pixel with up to four channels.
template <class Work>
bool with_pixel_size(std::int64_t bytes, const Work& work) {
  return [&]<int... Sizes>(std::integer_sequence<int, Sizes...>) {
    return ((bytes == Sizes && (work(std::integral_constant<int, Sizes>()), true)) || ...);
  }(std::integer_sequence<int, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32>());
}

template <Device::Kind>
struct Backend {
  static void run(Context& context, const Job& job);
};

}  // namespace vergence::flip_stages
