#include <fmt/format.h>

#include <memory>

#include "choose_context.h"
#include "commands.h"
#include "csv_writer.h"
#include "progress.h"
#include "seconds.h"
#include "surf_job.h"
#include "vergence/image_io.h"
#include "vergence/preview.h"

namespace vergence::cli {
namespace {

struct FeaturesArguments {
  CommonOptions common;
  SurfOptions surf;
  SurfInput input;
  std::string output;
  std::optional<std::string> preview;
  bool with_descriptors = false;
};

OutputFiles checked_features_outputs(const FeaturesArguments& arguments) {
  check_text_format(arguments.output);
  std::vector<std::filesystem::path> outputs{arguments.output};
  if (arguments.preview) {
    check_image_format(*arguments.preview, {ElementType::u8, {1, 1, 3}});
    outputs.emplace_back(*arguments.preview);
  }
  std::vector<std::filesystem::path> inputs;
  arguments.input.list_files(inputs);
  return OutputFiles(outputs, inputs);
}

void write_keypoints(Context& context, const Keypoints& keypoints, bool with_descriptors,
                     std::ostream& file) {
  const auto xy = to_host(context, keypoints.xy);
  const auto size = to_host(context, keypoints.size);
  const auto angle = to_host(context, keypoints.angle);
  const auto response = to_host(context, keypoints.response);
  const auto octave = to_host(context, keypoints.octave);
  const auto sign = to_host(context, keypoints.sign);
  const auto covariance = to_host(context, keypoints.covariance);
  const auto descriptors = with_descriptors ? to_host(context, keypoints.descriptors) : Image<float>();

  CsvWriter csv(file);
  csv.add("x,y,size,angle,response,octave,sign,cov_xx,cov_xy,cov_yy");
  for (std::int64_t index = 0; index < descriptors.width(); ++index) csv.add(fmt::format("d{}", index));
  csv.end_line();
  const std::int64_t count = keypoints.count(context);
  for (std::int64_t row = 0; row < count; ++row) {
    for (const auto* values : {&xy, &size, &angle, &response}) csv.add_row(*values, row);
    csv.add_row(octave, row);
    csv.add_row(sign, row);
    for (const int entry : {0, 1, 3}) csv.add(covariance.row(row)[entry]);
    if (with_descriptors) csv.add_row(descriptors, row);
    csv.end_line();
  }
}

void run_features(const FeaturesArguments& arguments) {
  const auto start = Clock::now();
  from_command_line([&] { check_surf(arguments.surf); });
  OutputFiles outputs = from_command_line([&] { return checked_features_outputs(arguments); });
  const Shape shape = arguments.input.checked_shape();
  if (arguments.preview) {
    check_image_format(*arguments.preview, {ElementType::u8, {shape.width, shape.height, 3}});
  }
  Context context =
      choose_context(arguments.common, {surf_cpu_seconds(shape, arguments.surf), [](Context&) {}});

  const Progress progress(arguments.common.quiet);
  progress.show("[1/3] reading");
  const AnyImage image = read_image(context, arguments.input.image);

  const auto work_start = Clock::now();
  Keypoints keypoints;
  run_or_move_to_cpu(arguments.common, context, [&] {
    progress.show("[2/3] finding keypoints on " + to_string(context.device()));
    keypoints = arguments.input.find_keypoints(context, image, arguments.surf);
  });
  const std::int64_t count = keypoints.count(context);
  const double work_seconds = seconds_since(work_start);

  progress.show("[3/3] writing");
  outputs.write(arguments.output, [&](std::ostream& file) {
    write_keypoints(context, keypoints, arguments.with_descriptors, file);
  });
  if (arguments.preview) {
    write_image(context, outputs, *arguments.preview, keypoints_preview(context, image, keypoints));
  }
  outputs.commit();
  progress.show("");

  if (count == 0) arguments.common.note(arguments.input.why_no_keypoints());
  if (arguments.common.quiet) return;
  fmt::print("device: {}\n", to_string(context.device()));
  fmt::print("keypoints: {}{}\n", count,
             count == arguments.surf.detect.max_keypoints ? " (the most that --max-keypoints allows)" : "");
  fmt::print("time: {:.1f} ms for {}x{} pixels, {:.2f} s in all\n", 1000 * work_seconds, shape.width,
             shape.height, seconds_since(start));
}

}  // namespace

void add_features_command(CLI::App& app) {
  const auto arguments = std::make_shared<FeaturesArguments>();
  CLI::App& command = *app.add_subcommand("features", "Find and describe an image's SURF keypoints");
  command.add_option("IN", arguments->input.image, "An image: grey or colour, 8 or 16 bits or float")
      ->type_name("FILE")
      ->required();
  command.add_option("-o,--output", arguments->output, "The keypoints, as .csv")
      ->type_name("FILE")
      ->required();
  command.add_flag("--descriptors", arguments->with_descriptors,
                   "Add a column for each value of a descriptor");
  add_optional_file(command, "--mask", arguments->input.mask,
                    "An image that is black where no keypoint may lie");
  add_optional_file(command, "--preview", arguments->preview,
                    "The image with its keypoints, as .png, .jpg, .tif or .ppm");
  arguments->common.add_to(command);
  add_surf_flags(command, arguments->surf);
  command.callback([arguments] { run_features(*arguments); });
}

}  // namespace vergence::cli
