#include "choose_context.h"

#include <fmt/format.h>

namespace vergence::cli {
namespace {

constexpr double cuda_start_seconds = 0.45;

Context checked(Context context, const Job& job) {
  job.check(context);
  return context;
}

void explain(const CommonOptions& options, std::string_view reason) {
  options.note(fmt::format("not using the GPU: {}", reason));
}

std::optional<Context> try_gpu(const CommonOptions& options, const Job& job) {
  const GpuList list = list_gpus();
  if (list.gpus.empty()) {
    if (list.present_but_unusable) explain(options, list.why_none);
    return std::nullopt;
  }
  try {
    return checked(options.context_on(list.gpus.front().device), job);
  } catch (const DeviceError& error) {
    explain(options, error.what());
  } catch (const OutOfMemory& error) {
    explain(options, error.what());
  }
  return std::nullopt;
}

}  // namespace

Context choose_context(const CommonOptions& options, const Job& job) {
  if (options.device) return checked(options.context_on(*options.device), job);
  const Context cpu = options.context_on(Device::cpu());
  if (job.cpu_thread_seconds / cpu.threads() > cuda_start_seconds) {
    if (const std::optional<Context> gpu = try_gpu(options, job)) return *gpu;
  }
  return checked(cpu, job);
}

void run_or_move_to_cpu(const CommonOptions& options, Context& context, const std::function<void()>& work) {
  try {
    work();
  } catch (const OutOfMemory& error) {
    if (options.device || !context.device().is_cuda()) throw;
    explain(options, error.what());
    context = options.context_on(Device::cpu());
    work();
  }
}

}  // namespace vergence::cli
