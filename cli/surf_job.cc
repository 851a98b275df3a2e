#include "surf_job.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "checked_flags.h"
#include "vergence/image_io.h"

namespace vergence::cli {
namespace {

constexpr double surf_seconds_per_pixel = 20e-9;
constexpr double surf_seconds_per_keypoint = 3e-6;
constexpr double typical_pixels_per_keypoint = 150;

/// 1 where any colour of the file's pixel is not 0, whatever its type.
Image<std::uint8_t> read_mask(Context& context, const std::string& path) {
  const AnyImage file = read_image(context, path);
  const ImageView view = file.view();
  const std::size_t colour_bytes = (file.channels() < 3 ? 1 : 3) * element_size(file.type());
  Image<std::uint8_t> mask(context, {file.width(), file.height()}, {Memory::host});
  for (std::int64_t y = 0; y < file.height(); ++y) {
    for (std::int64_t x = 0; x < file.width(); ++x) {
      const std::span colour(view.data + y * view.strides.row + x * view.strides.column, colour_bytes);
      mask.row(y)[x] =
          std::ranges::any_of(colour, [](std::byte part) { return part != std::byte{0}; }) ? 1 : 0;
    }
  }
  return mask;
}

}  // namespace

void add_surf_flags(CLI::App& command, SurfOptions& options) {
  DetectOptions& detect = options.detect;
  const auto check = [&options] {
    // The filters' limits depend on each other, so they are checked once all are known.
    const DetectOptions usual;
    SurfOptions others = options;
    others.detect.octaves = usual.octaves;
    others.detect.intervals = usual.intervals;
    others.detect.first_size = usual.first_size;
    others.detect.step = usual.step;
    check_surf(others);
  };
  const auto add = [&](const Flag& flag, const FlagParser& parse) {
    add_checked_flag(command, flag, parse, check)->group("SURF");
  };
  const auto add_whole = [&](const char* name, int& value, const char* help) {
    add({name, "N", "a whole number of 32 bits", help}, number_into<int>(value));
  };
  const auto add_real = [&](const char* name, auto& value, const char* help) {
    add({name, "X", "a number", help}, number_into<float>(value));
  };
  add_whole("--max-keypoints", detect.max_keypoints, "The strongest are kept (default: 2000)");
  add_real("--threshold", detect.threshold, "The response to exceed, in grey levels squared (default: 10)");
  add({"--grid", "COLUMNSxROWS", "COLUMNSxROWS, such as 8x6",
       "Cells that share the keypoints (default: 1x1)"},
      [&detect](std::string_view text) {
        const auto counts = parse_pair<int>(text, 'x');
        if (counts) detect.grid = {counts->first, counts->second};
        return counts.has_value();
      });
  add_whole("--octaves", detect.octaves, "Each doubles the filters (default: 4)");
  add_whole("--intervals", detect.intervals, "The filters in an octave, from 3 to 6 (default: 4)");
  add_whole("--first-size", detect.first_size,
            "The first octave's first filter: 3, 9, 15 and so on (default: 3)");
  add_whole("--step", detect.step, "Pixels between the first octave's samples (default: 1)");
  add_real("--edge-weight", detect.edge_weight, "More suppresses more points along edges (default: 1)");
  add_real("--noise", detect.noise,
           "The pixels' noise in the image's values, for the covariances (default: 2/255 of the range)");
  add({"--orientation", "full|fast|upright", "one of full, fast, upright",
       "How angles are found (default: full)"},
      [&options](std::string_view text) {
        using enum Orientation;
        options.orientation = text == "fast" ? fast : text == "upright" ? upright : full;
        return options.orientation != full || text == "full";
      });
  add_whole("--length", options.describe.length, "A descriptor's values: 64 or 128 (default: 64)");
  command
      .add_flag_callback(
          "--unweighted", [&options] { options.describe.weighted = false; },
          "Describe by plain square cells, which do not overlap")
      ->group("SURF");
  add({"--range", "LOW,HIGH", "LOW,HIGH",
       "The values that are black and white (default: 0,255 for 8 bits, or the image's extremes)"},
      [&options](std::string_view text) {
        const auto ends = parse_pair<double>(text, ',');
        if (ends) options.range = ValueRange{ends->first, ends->second};
        return ends.has_value();
      });
}

void SurfInput::list_files(std::vector<std::filesystem::path>& files) const {
  files.emplace_back(image);
  if (mask) files.emplace_back(*mask);
}

Shape SurfInput::checked_shape() const {
  const auto [type, shape] = read_image_info(image);
  if (type != ElementType::u8 && type != ElementType::u16 && type != ElementType::f32) {
    throw InvalidType(
        fmt::format("surf: '{}' holds {} values, but must hold u8, u16 or f32", image, to_string(type)));
  }
  if (!mask) return shape;
  const Shape masked = read_image_info(*mask).shape;
  if (masked.width != shape.width || masked.height != shape.height) {
    throw InvalidArgument(fmt::format("surf: the mask '{}' is {}x{}, but must be {}x{}, as '{}' is", *mask,
                                      masked.width, masked.height, shape.width, shape.height, image));
  }
  return shape;
}

Keypoints SurfInput::find_keypoints(Context& context, ImageView pixels, SurfOptions options) const {
  Image<std::uint8_t> allowed;
  if (mask) {
    allowed = read_mask(context, *mask);
    options.detect.mask = allowed;
  }
  // Results have a row for each keypoint allowed, and no image has as many as it has pixels.
  options.detect.max_keypoints = static_cast<int>(
      std::min<std::int64_t>(options.detect.max_keypoints, pixels.shape.width * pixels.shape.height));
  Keypoints keypoints = surf(context, pixels, options);
  try {
    keypoints.count(context);
  } catch (const InvalidArgument& fault) {
    throw InvalidArgument(fmt::format("'{}': {}", image, fault.what()));
  }
  return keypoints;
}

std::string SurfInput::why_no_keypoints() const {
  return fmt::format("'{}' has no keypoints; is it tiny{} or flat? A lower --threshold finds fainter ones",
                     image, mask ? ", masked" : "");
}

double likely_keypoints(const Shape& image, const SurfOptions& options) {
  return std::min<double>(options.detect.max_keypoints,
                          static_cast<double>(image.width * image.height) / typical_pixels_per_keypoint);
}

double surf_cpu_seconds(const Shape& image, const SurfOptions& options) {
  const int step = options.detect.step;
  return surf_seconds_per_pixel * static_cast<double>(image.width * image.height) / (step * step) +
         surf_seconds_per_keypoint * likely_keypoints(image, options);
}

void check_text_format(const std::filesystem::path& path) {
  const std::string extension = CLI::detail::to_lower(path.extension());
  if (extension.empty() || extension == ".csv" || extension == ".txt") return;
  throw InvalidArgument(
      fmt::format("'{}' will hold text, so its extension must be .csv or .txt", path.string()));
}

}  // namespace vergence::cli
