#include <fmt/format.h>

#include <memory>
#include <vector>

#include "commands.h"
#include "common_options.h"
#include "vergence/self_test.h"

namespace vergence::cli {
namespace {

struct InfoArguments {
  CommonOptions common;
  bool self_test = false;
};

void print_devices(const CommonOptions& options, const GpuList& list) {
  const int threads = options.context_on(Device::cpu()).threads();
  fmt::print("vergence {}\n", version());
  fmt::print("cpu: {}, {} thread{}\n", simd_target(), threads, threads == 1 ? "" : "s");
  for (const GpuInfo& gpu : list.gpus) {
    fmt::print("{}: {}, compute capability {}.{}, {} MiB\n", to_string(gpu.device), gpu.name,
               gpu.compute_capability / 10, gpu.compute_capability % 10, gpu.memory_bytes >> 20);
  }
  if (list.gpus.empty()) fmt::print("cuda: no usable GPU: {}\n", list.why_none);
}

/// Returns the number of operations that differ from the CPU's.
int test_device(const CommonOptions& options, Device device) {
  Context context = options.context_on(device);
  int mismatches = 0;
  for (const SelfTestResult& result : self_test(context)) {
    if (!result.passed) ++mismatches;
    if (result.passed && options.quiet) continue;
    fmt::print("{}: {}: {}{}\n", to_string(device), result.operation, result.passed ? "ok" : "MISMATCH",
               result.detail.empty() ? "" : " (" + result.detail + ")");
  }
  return mismatches;
}

void run_self_test(const CommonOptions& options, const GpuList& list) {
  int mismatches = 0;
  if (options.device) {
    mismatches = test_device(options, *options.device);
  } else if (!list.gpus.empty()) {
    for (const GpuInfo& gpu : list.gpus) mismatches += test_device(options, gpu.device);
  } else if (list.present_but_unusable) {
    throw DeviceError("self-test: the GPU cannot be used: " + list.why_none);
  } else {
    fmt::print("self-test: there is no GPU to test, so nothing was compared\n");
  }
  if (mismatches > 0) {
    throw DeviceError(
        fmt::format("self-test: {} of the results differ from the CPU's; use --device cpu", mismatches));
  }
}

void run_info(const InfoArguments& arguments) {
  const CommonOptions& options = arguments.common;
  const GpuList list = list_gpus();
  if (!arguments.self_test || !options.quiet) print_devices(options, list);
  if (arguments.self_test) {
    run_self_test(options, list);
  } else if (options.device) {
    options.context_on(*options.device);  // Fails, with the reason, if the device cannot be had.
  }
}

}  // namespace

void add_info_command(CLI::App& app) {
  const auto arguments = std::make_shared<InfoArguments>();
  CLI::App& command = *app.add_subcommand("info", "List the version, the devices and the SIMD target");
  command.add_flag("--self-test", arguments->self_test,
                   "Compare each operation on every GPU, or on --device, with the CPU");
  arguments->common.add_to(command);
  command.callback([arguments] { run_info(*arguments); });
}

}  // namespace vergence::cli
