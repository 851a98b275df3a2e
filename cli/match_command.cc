#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <memory>

#include "checked_flags.h"
#include "choose_context.h"
#include "commands.h"
#include "csv_writer.h"
#include "progress.h"
#include "read_pair.h"
#include "seconds.h"
#include "surf_job.h"
#include "vergence/preview.h"
#include "vergence/verify.h"

namespace vergence::cli {
namespace {

/// One CPU thread's cost for each value of each pair of descriptors. It only guides "--device auto".
constexpr double match_seconds_per_product = 0.02e-9;

struct MatchArguments {
  CommonOptions common;
  SurfOptions surf;
  SurfInput a;
  SurfInput b;
  StereoMatchOptions matching;  ///< Its ratio and cross-check also hold for a pair that is not rectified.
  bool is_rectified = false;
  VerifyOptions verification;
  bool verifies = false;
  std::string output;
  std::optional<std::string> model;
  std::optional<std::string> preview;
};

struct MatchedPair {
  Keypoints a;
  Keypoints b;
  Matches matches;
  std::optional<Verification> verification;

  MatchesView kept() const { return verification ? MatchesView(*verification) : MatchesView(matches); }
};

Matches match_keypoints(Context& context, const MatchArguments& arguments, const KeypointsView& a,
                        const KeypointsView& b) {
  const StereoMatchOptions& options = arguments.matching;
  if (arguments.is_rectified) return match_stereo(context, a, b, options);
  return match(context, a, b, {options.ratio, options.cross_check});
}

/// Empty sets cost nothing, and have the library check its options.
void check_matching(const MatchArguments& arguments) {
  Context context({.threads = 1});
  const ImageView none = view_of<const float>(nullptr, {2, 0});
  const KeypointsView empty{.xy = none, .descriptors = none};
  match_keypoints(context, arguments, empty, empty);
  if (arguments.verifies) verify(context, none, none, arguments.verification);
}

OutputFiles checked_match_outputs(const MatchArguments& arguments) {
  std::vector<std::filesystem::path> outputs{arguments.output};
  if (arguments.model) outputs.emplace_back(*arguments.model);
  std::ranges::for_each(outputs, check_text_format);
  if (arguments.preview) {
    check_image_format(*arguments.preview, {ElementType::u8, {1, 1, 3}});
    outputs.emplace_back(*arguments.preview);
  }
  std::vector<std::filesystem::path> inputs;
  arguments.a.list_files(inputs);
  arguments.b.list_files(inputs);
  return OutputFiles(outputs, inputs);
}

double match_cpu_seconds(const MatchArguments& arguments, const Shape& a, const Shape& b) {
  const SurfOptions& surf = arguments.surf;
  const int searches = arguments.is_rectified ? 0 : arguments.matching.cross_check ? 2 : 1;
  return surf_cpu_seconds(a, surf) + surf_cpu_seconds(b, surf) +
         match_seconds_per_product * searches * likely_keypoints(a, surf) * likely_keypoints(b, surf) *
             surf.describe.length;
}

void write_matches(Context& context, const MatchedPair& pair, std::ostream& file) {
  const auto a = to_host(context, pair.a.xy);
  const auto b = to_host(context, pair.b.xy);
  const auto indices = to_host(context, pair.matches.indices);
  const auto distances = to_host(context, pair.matches.distances);
  const auto second_distances = to_host(context, pair.matches.second_distances);
  const auto inliers =
      pair.verification ? to_host(context, pair.verification->inliers) : Image<std::uint8_t>();

  CsvWriter csv(file);
  csv.add("x1,y1,x2,y2,distance,second_distance,index1,index2");
  csv.end_line();
  const std::int64_t count = pair.matches.count(context);
  for (std::int64_t row = 0; row < count; ++row) {
    if (pair.verification && *inliers.row(row) == 0) continue;
    csv.add_row(a, indices.row(row)[0]);
    csv.add_row(b, indices.row(row)[1]);
    csv.add_row(distances, row);
    csv.add_row(second_distances, row);
    csv.add_row(indices, row);
    csv.end_line();
  }
}

/// Three lines of three numbers.
std::string model_text(Context& context, const Verification& verification, std::string_view indent,
                       std::string_view separator) {
  const Image<double> model = to_host(context, verification.model);
  std::string text;
  for (int row = 0; row < 3; ++row) {
    text += fmt::format("{}{}\n", indent, fmt::join(std::span(model.row(row), 3), separator));
  }
  return text;
}

const char* model_name(const VerifyOptions& options) {
  return options.model == TwoViewModel::homography ? "homography" : "fundamental matrix";
}

void report_matches(Context& context, const MatchArguments& arguments, const MatchedPair& pair) {
  const std::int64_t in_a = pair.a.count(context);
  const std::int64_t in_b = pair.b.count(context);
  const std::int64_t matches = pair.matches.count(context);
  const std::int64_t inliers = pair.verification ? pair.verification->count(context) : 0;
  const CommonOptions& common = arguments.common;
  if (in_a == 0) common.note(arguments.a.why_no_keypoints());
  if (in_b == 0) common.note(arguments.b.why_no_keypoints());
  if (in_a > 0 && in_b > 0 && matches == 0) {
    common.note(arguments.is_rectified
                    ? "no matches; are the images swapped, not rectified, or outside the range?"
                    : "no matches; do the images overlap? A higher --ratio keeps more");
  }
  if (pair.verification && matches > 0 && inliers == 0) {
    common.note(
        fmt::format("no {} fits more of the matches than chance would", model_name(arguments.verification)));
  }
  if (common.quiet) return;
  fmt::print("device: {}\nkeypoints: {} and {}\nmatches: {}\n", to_string(context.device()), in_a, in_b,
             matches);
  if (!pair.verification) return;
  fmt::print("inliers: {}\n{}:{}", inliers, model_name(arguments.verification),
             inliers == 0 ? " none\n" : "\n" + model_text(context, *pair.verification, "  ", " "));
}

void run_match(const MatchArguments& arguments) {
  const auto start = Clock::now();
  from_command_line([&] {
    check_surf(arguments.surf);
    check_matching(arguments);
  });
  OutputFiles outputs = from_command_line([&] { return checked_match_outputs(arguments); });
  const Shape a = arguments.a.checked_shape();
  const Shape b = arguments.b.checked_shape();
  if (arguments.preview) {
    check_image_format(*arguments.preview,
                       {ElementType::u8, {a.width + b.width, std::max(a.height, b.height), 3}});
  }
  Context context = choose_context(arguments.common, {match_cpu_seconds(arguments, a, b), [](Context&) {}});

  const Progress progress(arguments.common.quiet);
  progress.show("[1/3] reading");
  const std::pair<AnyImage, AnyImage> images =
      read_pair(arguments.a.image, arguments.b.image, context.threads());

  const auto work_start = Clock::now();
  MatchedPair pair;
  run_or_move_to_cpu(arguments.common, context, [&] {
    progress.show("[2/3] matching on " + to_string(context.device()));
    pair.a = arguments.a.find_keypoints(context, images.first, arguments.surf);
    pair.b = arguments.b.find_keypoints(context, images.second, arguments.surf);
    pair.matches = match_keypoints(context, arguments, pair.a, pair.b);
    if (arguments.verifies) {
      pair.verification = verify(context, pair.a, pair.b, pair.matches, arguments.verification);
    }
  });
  context.synchronize();
  const double work_seconds = seconds_since(work_start);

  progress.show("[3/3] writing");
  outputs.write(arguments.output, [&](std::ostream& file) { write_matches(context, pair, file); });
  if (arguments.model && pair.verification) {
    const char* separator =
        CLI::detail::to_lower(std::filesystem::path(*arguments.model).extension()) == ".csv" ? "," : " ";
    outputs.write(*arguments.model, [&](std::ostream& file) {
      file << model_text(context, *pair.verification, "", separator);
    });
  }
  if (arguments.preview) {
    write_image(context, outputs, *arguments.preview,
                matches_preview(context, images.first, images.second, pair.a, pair.b, pair.kept()));
  }
  outputs.commit();
  progress.show("");

  report_matches(context, arguments, pair);
  if (arguments.common.quiet) return;
  fmt::print("time: {:.1f} ms to find and match, {:.2f} s in all\n", 1000 * work_seconds,
             seconds_since(start));
}

void add_matching_flags(CLI::App& command, MatchArguments& arguments) {
  StereoMatchOptions& options = arguments.matching;
  const auto set_ratio = [&options](std::string_view text) {
    options.ratio = parse_number<float>(text);
    return options.ratio || text == "none";
  };
  add_checked_flag(command,
                   {"--ratio", "X|none", "a number or none",
                    "Keep a match that is nearer than this times the next nearest (default: 0.8)"},
                   set_ratio, [&arguments] { check_matching(arguments); });
  command.add_flag("--cross-check", options.cross_check, "Keep only pairs that are each other's nearest");

  const std::string group = "Along rows";
  CLI::Option* rectified =
      command
          .add_flag("--rectified", arguments.is_rectified, "A and B are a rectified pair's left and right")
          ->group(group);
  const auto add = [&](const char* name, auto& value, const char* help) {
    add_checked_flag(command, {name, "X", "a number", help}, number_into<float>(value))
        ->needs(rectified)
        ->group(group);
  };
  add("--min-disparity", options.min_disparity, "The least disparity (default: 0)");
  add("--max-disparity", options.max_disparity, "Disparities lie below this (default: no limit)");
  add("--row-tolerance", options.row_tolerance, "How far y may differ, in the first octave (default: 2)");
  add("--max-size-ratio", options.max_size_ratio,
      "The most that sizes may differ, as a factor (default: 1.5)");
}

void add_verification_flags(CLI::App& command, MatchArguments& arguments) {
  VerifyOptions& options = arguments.verification;
  const auto set_model = [&arguments](std::string_view text) {
    arguments.verifies = true;
    arguments.verification.model =
        text == "homography" ? TwoViewModel::homography : TwoViewModel::fundamental;
    return text == "homography" || text == "fundamental";
  };
  const std::string group = "Verification";
  CLI::Option* verifies = add_checked_flag(command,
                                           {"--verify", "homography|fundamental", "homography or fundamental",
                                            "Keep only the matches that fit one model"},
                                           set_model)
                              ->group(group);
  const auto check = [&options] {
    MatchArguments alone;
    alone.verifies = true;
    alone.verification = options;
    check_matching(alone);
  };
  const auto add = [&](const Flag& flag, const FlagParser& parse) {
    add_checked_flag(command, flag, parse, check)->needs(verifies)->group(group);
  };
  add({"--max-error", "X", "a number", "Of an inlier, in pixels (default: 3, or 1 for a fundamental matrix)"},
      number_into<float>(options.threshold));
  add({"--seed", "N", "a whole number from 0, of 64 bits", "Of the random samples (default: 0)"},
      number_into<std::uint64_t>(options.seed));
  add({"--confidence", "X", "a number", "That no better model was missed (default: 0.999)"},
      number_into<double>(options.confidence));
  add({"--max-iterations", "N", "a whole number of 32 bits", "The most samples (default: 100000)"},
      number_into<int>(options.max_iterations));
  add_optional_file(command, "--model-out", arguments.model, "The model's three rows, as .txt or .csv")
      ->needs(verifies)
      ->group(group);
}

}  // namespace

void add_match_command(CLI::App& app) {
  const auto arguments = std::make_shared<MatchArguments>();
  CLI::App& command = *app.add_subcommand("match", "Match the SURF keypoints of two images");
  command.add_option("A", arguments->a.image, "An image: grey or colour, 8 or 16 bits or float")
      ->type_name("FILE")
      ->required();
  command.add_option("B", arguments->b.image, "Another, of any size")->type_name("FILE")->required();
  command.add_option("-o,--output", arguments->output, "The matches, as .csv")->type_name("FILE")->required();
  add_optional_file(command, "--mask-a", arguments->a.mask,
                    "An image that is black where A may have no keypoint");
  add_optional_file(command, "--mask-b", arguments->b.mask, "The same for B");
  add_optional_file(command, "--preview", arguments->preview,
                    "Both images with their matches, as .png, .jpg, .tif or .ppm");
  arguments->common.add_to(command);
  add_matching_flags(command, *arguments);
  add_verification_flags(command, *arguments);
  add_surf_flags(command, arguments->surf);
  command.callback([arguments] { run_match(*arguments); });
}

}  // namespace vergence::cli
