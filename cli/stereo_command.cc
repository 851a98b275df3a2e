#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "choose_context.h"
#include "commands.h"
#include "progress.h"
#include "read_pair.h"
#include "seconds.h"
#include "vergence/image_io.h"
#include "vergence/preview.h"
#include "vergence/stereo.h"

namespace vergence::cli {
namespace {

// One CPU thread's cost per pixel and disparity. These only guide "--device auto".
constexpr double accurate_cpu_seconds = 1.5e-9;
constexpr double fast_cpu_seconds = 0.4e-9;
/// The range assumed before it is estimated, as a share of the width.
constexpr double typical_range_share = 0.125;

struct StereoArguments {
  CommonOptions common;
  StereoOptions options;
  std::string left;
  std::string right;
  std::string disparity;
  std::optional<std::string> confidence;
  std::optional<std::string> preview;
};

void check_range(const StereoOptions& options) {
  if (!options.max_disparity || *options.max_disparity > options.min_disparity) return;
  throw WrongCall(
      fmt::format("the disparity range is empty: --max-disparity is {}, but must be above "
                  "--min-disparity, which is {}",
                  *options.max_disparity, options.min_disparity));
}

/// The outputs' names, once their formats are known to hold results of this size.
std::vector<std::filesystem::path> checked_outputs(const StereoArguments& arguments, const Shape& size) {
  std::vector<std::filesystem::path> paths;
  const auto add = [&](const std::optional<std::string>& path, ElementType type, std::int64_t channels) {
    if (!path) return;
    check_image_format(*path, {type, {size.width, size.height, channels}});
    paths.emplace_back(*path);
  };
  add(arguments.disparity, ElementType::f32, 1);
  add(arguments.confidence, ElementType::f32, 1);
  add(arguments.preview, ElementType::u8, 3);
  return paths;
}

Shape input_shape(const std::string& path) {
  const ImageInfo info = read_image_info(path);
  if (info.type == ElementType::u8 || info.type == ElementType::u16) return info.shape;
  throw InvalidType(
      fmt::format("stereo: '{}' holds {} values, but must hold u8 or u16", path, to_string(info.type)));
}

double cpu_thread_seconds(const Shape& shape, const StereoOptions& options) {
  const auto width = static_cast<double>(shape.width);
  const double least = std::max<double>(options.min_disparity, -width);
  const double limit =
      options.max_disparity ? *options.max_disparity : std::max(least, 0.0) + width * typical_range_share;
  return width * static_cast<double>(shape.height) * (std::min(limit, width) - least) *
         (options.preset == StereoPreset::fast ? fast_cpu_seconds : accurate_cpu_seconds);
}

void print_summary(Context& context, const StereoResult& result) {
  constexpr double suspect_percent = 25;
  const Image<float> confidence = to_host(context, result.confidence);
  const std::span values(confidence.data(), confidence.width() * confidence.height());
  const double percent =
      100.0 * std::ranges::count_if(values, [](float value) { return value > 0; }) / values.size();
  const char* source = result.range_source == RangeSource::given ? ""
                       : result.range_source == RangeSource::estimated
                           ? " (estimated; --max-disparity sets it)"
                           : " (assumed, because the estimate found no match; --max-disparity sets it)";
  fmt::print("device: {}\n", to_string(context.device()));
  fmt::print("disparities: {} to below {}{}\n", result.min_disparity, result.max_disparity, source);
  fmt::print(
      "matched: {:.0f}% of the pixels{}\n", percent,
      percent < suspect_percent ? "; are the images swapped, not rectified, or outside the range?" : "");
}

void run_stereo(const StereoArguments& arguments) {
  const auto start = Clock::now();
  const StereoOptions& options = arguments.options;
  check_range(options);
  OutputFiles outputs = from_command_line(
      [&] { return OutputFiles(checked_outputs(arguments, {1, 1}), {arguments.left, arguments.right}); });

  const Shape left_shape = input_shape(arguments.left);
  const Shape right_shape = input_shape(arguments.right);
  checked_outputs(arguments, left_shape);
  const auto check = [&](Context& context) { check_stereo(context, left_shape, right_shape, options); };
  Context context = choose_context(arguments.common, {cpu_thread_seconds(left_shape, options), check});

  const Progress progress(arguments.common.quiet);
  progress.show("[1/3] reading");
  const std::pair<AnyImage, AnyImage> pair = read_pair(arguments.left, arguments.right, context.threads());

  const auto matching_start = Clock::now();
  StereoResult result;
  // An estimated range can turn out too large for the GPU only now.
  run_or_move_to_cpu(arguments.common, context, [&] {
    progress.show("[2/3] matching on " + to_string(context.device()));
    result = stereo(context, pair.first, pair.second, options);
  });
  context.synchronize();
  const double matching_seconds = seconds_since(matching_start);

  progress.show("[3/3] writing");
  write_image(context, outputs, arguments.disparity, result.disparity);
  if (arguments.confidence) write_image(context, outputs, *arguments.confidence, result.confidence);
  if (arguments.preview) {
    write_image(context, outputs, *arguments.preview, disparity_preview(context, result.disparity));
  }
  outputs.commit();
  progress.show("");

  if (arguments.common.quiet) return;
  print_summary(context, result);
  fmt::print("time: {:.1f} ms to match {} pixels, {:.2f} s in all\n", 1000 * matching_seconds,
             to_string(result.disparity.shape()), seconds_since(start));
}

}  // namespace

void add_stereo_command(CLI::App& app) {
  const auto arguments = std::make_shared<StereoArguments>();
  StereoOptions& options = arguments->options;

  CLI::App& command = *app.add_subcommand("stereo", "Find the disparity of each pixel of a rectified pair");
  command.add_option("LEFT", arguments->left, "The left image: grey or colour, 8 or 16 bits")
      ->type_name("FILE")
      ->required();
  command.add_option("RIGHT", arguments->right, "The right image, of the same size")
      ->type_name("FILE")
      ->required();
  command.add_option("-o,--output", arguments->disparity, "Disparity in pixels, as .pfm or .tif")
      ->type_name("FILE")
      ->required();
  add_integer(
      command, "--max-disparity", [&options](int value) { options.max_disparity = value; },
      "Disparities lie below this (default: estimated)");
  add_integer(
      command, "--min-disparity", [&options](int value) { options.min_disparity = value; },
      "The least disparity (default: 0)");
  add_preset(command, options.preset);
  add_optional_file(command, "--confidence-out", arguments->confidence,
                    "Confidence from 0 to 1, as .pfm or .tif");
  add_optional_file(command, "--preview", arguments->preview,
                    "A coloured disparity map, as .png, .jpg, .tif or .ppm");
  arguments->common.add_to(command);
  command.callback([arguments] { run_stereo(*arguments); });
}

}  // namespace vergence::cli
