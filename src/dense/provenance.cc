#include "dense/provenance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace vergence::reconstruction {
namespace {

using multiview::ViewPlan;

// The structs are unpacked, so that a new member cannot be left out of the record.

std::string filter_words(const DepthFilter& filter) {
  const auto& [correlation, angle, error, agreeing] = filter;
  return fmt::format("{} {} {} {}", correlation, angle, error, agreeing);
}

std::string method_lines(const PatchMatchOptions& options, Device::Kind device) {
  const auto& [preset, max_image_size, geometric, filter, seed] = options;  // Each view gives its own size.
  return fmt::format("algorithm {}\ndevice {}\npreset {}\ngeometric {}\nfilter {}\nseed {}\n",
                     multiview::algorithm_version, device == Device::Kind::cuda ? "cuda" : "cpu",
                     preset == MvsPreset::fast ? "fast" : "accurate", geometric,
                     filter ? filter_words(*filter) : "none", seed);
}

std::string view_lines(const ViewPlan& view, const Digest& image, std::optional<int> max_image_size) {
  // The sources come in through their records, so that a model's order does not matter.
  const auto& [camera, size, sources, range] = view;
  return fmt::format("{}size {}\ndepths {} {}\n", photograph_lines(camera, image),
                     to_string(multiview::map_size(size, max_image_size)), range.nearest, range.farthest);
}

}  // namespace

std::string photograph_lines(const Camera& camera, const Digest& image) {
  const auto& [fx, fy, cx, cy] = camera.intrinsics;
  return fmt::format("image {}\nintrinsics {} {} {} {}\npose {} {}\n", image, fx, fy, cx, cy,
                     fmt::join(camera.pose.rotation, " "), fmt::join(camera.pose.translation, " "));
}

std::vector<std::string> provenance(std::span<const ViewPlan> views, std::span<const Digest> images,
                                    const PatchMatchOptions& options, Device::Kind device) {
  const std::string method = method_lines(options, device);
  std::vector<std::string> own;
  own.reserve(views.size());
  for (std::size_t view = 0; view < views.size(); ++view) {
    own.push_back(method + view_lines(views[view], images[view], options.max_image_size));
  }
  // Each pass has a record that names those of the pass before. Only the last is kept.
  std::vector<std::string> records = own;
  std::vector<Digest> before(views.size());
  for (int pass = 0; pass < multiview::pass_count(options); ++pass) {
    for (std::size_t view = 0; view < views.size(); ++view) before[view] = digest_of_text(records[view]);
    for (std::size_t view = 0; view < views.size(); ++view) {
      std::string read = before[view];
      for (const int source : views[view].sources) read += before[source];
      records[view] = fmt::format("{}read {}\n", own[view], digest_of_text(read));
    }
  }
  return records;
}

}  // namespace vergence::reconstruction
