#include "workspace_job.h"

#include <fmt/format.h>

#include <cmath>

#include "choose_context.h"
#include "progress.h"
#include "seconds.h"

namespace vergence::cli {
namespace {

/// One CPU thread's cost per pixel of a map. It only guides "--device auto".
double seconds_per_map_pixel(std::optional<MvsPreset> preset) {
  if (!preset) return 0.5e-6;
  return *preset == MvsPreset::fast ? 4e-6 : 8e-6;
}

std::string duration_in_words(double seconds) {
  const long whole = std::lround(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string progress_line(const DenseProgress& progress) {
  const std::string left =
      progress.seconds_left ? ", " + duration_in_words(*progress.seconds_left) + " left" : "";
  return fmt::format("[{:.0f}%] {}{}", std::floor(100 * progress.done), to_string(progress.stage), left);
}

void print_workspace_summary(Device device, const WorkspaceJob& job, const DenseResult& result,
                             double seconds) {
  const bool fused = !result.cloud.empty();
  const auto count_of = [](int count, std::string_view what) {
    return count > 0 ? fmt::format(", {} {}", count, what) : "";
  };
  const auto stage = [](bool ran, DenseStage name, double taken) {
    return ran ? fmt::format("{:.2f} s {}, ", taken, to_string(name)) : "";
  };
  fmt::print("device: {}\n", to_string(device));
  fmt::print("views: {}{}{}\n", result.views, count_of(result.reused_views, "reused"),
             count_of(result.skipped_views, "more skipped"));
  if (fused) fmt::print("points: {} in '{}'\n", result.points, result.cloud.string());
  fmt::print("time: {}{}{}{}{:.2f} s in all\n", stage(true, DenseStage::reading, result.seconds.reading),
             stage(job.preset.has_value(), DenseStage::patch_match, result.seconds.patch_match),
             stage(fused, DenseStage::fusion, result.seconds.fusion),
             stage(true, DenseStage::writing, result.seconds.writing), seconds);
}

Context context_for_workspace(const CommonOptions& common, const WorkspaceJob& job) {
  if (common.device) return common.context_on(*common.device);
  const auto pixels = static_cast<double>(workspace_pixels(job.workspace, job.max_image_size));
  // The job itself starts by checking that it fits.
  return choose_context(common, {pixels * seconds_per_map_pixel(job.preset), [](Context&) {}});
}

DenseResult run_with_progress(const CommonOptions& common, const WorkspaceJob& job, Context& context) {
  const Progress progress(common.quiet);
  std::string shown;
  const auto show = [&](std::string line) {
    if (line != shown) progress.show(line);
    shown = std::move(line);
  };
  const auto note = [&](const std::string& line) {
    show("");
    common.note(line);
  };
  try {
    return job.run(context, {[&](const DenseProgress& state) { show(progress_line(state)); }, note});
  } catch (const IoError& error) {
    if (error.code() == std::errc::file_exists) throw WrongCall(error.what());
    throw;
  }
}

}  // namespace

void add_min_views(CLI::App& command, const std::function<void(int)>& set) {
  add_integer(
      command, "--min-views", set,
      fmt::format("The fewest views that must agree on a point (default: {})", FusionOptions{}.min_views));
}

void run_workspace_job(const CommonOptions& common, const WorkspaceJob& job) {
  const auto start = Clock::now();
  // The library blames files with an IoError, and so an InvalidArgument is the command line's fault.
  Context context = from_command_line([&] { return context_for_workspace(common, job); });
  DenseResult result;
  from_command_line([&] {
    run_or_move_to_cpu(common, context, [&] { result = run_with_progress(common, job, context); });
  });
  if (common.quiet) return;
  print_workspace_summary(context.device(), job, result, seconds_since(start));
}

}  // namespace vergence::cli
