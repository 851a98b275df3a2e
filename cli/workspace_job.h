// What the commands that work on a COLMAP workspace share.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common_options.h"
#include "vergence/dense.h"

namespace vergence::cli {

struct WorkspaceJob {
  std::string workspace;
  /// None if the job makes no maps.
  std::optional<MvsPreset> preset;
  std::optional<int> max_image_size;
  /// The library's call.
  std::function<DenseResult(Context&, const DenseCallbacks&)> run;
};

void add_min_views(CLI::App& command, const std::function<void(int)>& set);

/// Chooses the device, runs the job with its progress and notes, and prints the summary.
void run_workspace_job(const CommonOptions& common, const WorkspaceJob& job);

}  // namespace vergence::cli
