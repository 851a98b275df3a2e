#pragma once

#include <functional>
#include <optional>
#include <string>

#include "vergence/clahe.h"
#include "vergence/flip.h"
#include "vergence/image_io.h"

namespace vergence::cli {

/// What a command does to each of its files.
struct ImageOperation {
  /// One that mirrors works in place.
  PixelChange change = PixelChange::values;
  std::function<void(Context&, ImageView image, MutableImageView out)> apply;
  /// Advice about a host image, for the user.
  std::function<std::optional<std::string>(ImageView)> advise{};
};

ImageOperation flip_operation(FlipAxis axis);
ImageOperation transpose_operation();
ImageOperation rotate_operation(int quarter_turns);
ImageOperation clahe_operation(const ClaheOptions& options);

}  // namespace vergence::cli
