// What `features` and `match` share: SURF's flags, and an image to find keypoints in.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common_options.h"
#include "vergence/surf.h"

namespace vergence::cli {

void add_surf_flags(CLI::App& command, SurfOptions& options);

struct SurfInput {
  std::string image;
  std::optional<std::string> mask;

  void list_files(std::vector<std::filesystem::path>& files) const;
  /// The image's shape, once the headers show that SURF can take both files.
  Shape checked_shape() const;
  /// `pixels` are the image's.
  Keypoints find_keypoints(Context& context, ImageView pixels, SurfOptions options) const;
  std::string why_no_keypoints() const;
};

/// About how many keypoints an image will have.
double likely_keypoints(const Shape& image, const SurfOptions& options);
/// About how long one CPU thread takes. It only guides "--device auto".
double surf_cpu_seconds(const Shape& image, const SurfOptions& options);

/// Throws InvalidArgument if the extension promises something other than text.
void check_text_format(const std::filesystem::path& path);

}  // namespace vergence::cli
