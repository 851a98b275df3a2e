#pragma once

#include <functional>

#include "common_options.h"

namespace vergence::cli {

/// What choosing a device needs to know.
struct Job {
  /// About how long one CPU thread would take.
  double cpu_thread_seconds = 0;
  /// Throws if the job cannot run on a context.
  std::function<void(Context&)> check;
};

/// A context that passed the job's check, on the device named. For "auto" it is on the first GPU if the job
/// repays starting CUDA and fits there, and otherwise on the CPU.
Context choose_context(const CommonOptions& options, const Job& job);

/// Runs `work` on `context`. If "auto" chose a GPU that then lacks memory, it makes `context` the CPU's and
/// runs it again.
void run_or_move_to_cpu(const CommonOptions& options, Context& context, const std::function<void()>& work);

}  // namespace vergence::cli
