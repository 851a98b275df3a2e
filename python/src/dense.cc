#include "vergence/dense.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <strings.h>

#include "bindings.h"
#include "call.h"
#include "core/interruption.h"
#include "forks.h"
#include "mvs_options.h"

namespace vergence::python {
namespace {

using WorkOn = FunctionRef<void(Device)>;

/// On the first GPU, or on the CPU where there is none that can do the work.
void work_on_any_device(const DenseCallbacks& callbacks, WorkOn work_on) {
  const auto explain = [&](std::string_view why) {
    callbacks.note(fmt::format("not using the GPU: {}", why));
  };
  const GpuList list = list_gpus();
  if (!list.gpus.empty()) {
    try {
      return work_on(list.gpus.front().device);
    } catch (const DeviceError& error) {
      explain(error.what());
    } catch (const OutOfMemory& error) {
      explain(error.what());
    }
  } else if (list.present_but_unusable) {
    explain(list.why_none);
  }
  work_on(Device::cpu());
}

std::filesystem::path to_cloud_path(const Argument& output) {
  std::filesystem::path path = to_path(output);
  if (strcasecmp(path.extension().c_str(), ".ply") != 0) {
    output.refuse("is '{}', but must end in .ply", path.string());
  }
  return path;
}

DenseCallbacks callbacks_into_python(const Call& call, nb::handle progress, nb::handle note) {
  DenseCallbacks callbacks;
  if (!progress.is_none()) {
    callbacks.progress = [&call, progress](const DenseProgress& now) {
      call.with_gil([&] { progress(to_string(now.stage), now.done, now.seconds_left); });
    };
  }
  callbacks.note = [&call, note](const std::string& line) {
    call.with_gil([&] { note(message_to_python(line)); });
  };
  return callbacks;
}

nb::tuple reconstruct(nb::handle workspace, nb::handle output, nb::handle preview, nb::handle masks,
                      nb::handle min_depth, nb::handle max_depth, nb::handle overwrite, nb::handle device,
                      nb::handle keywords, nb::handle progress, nb::handle note) {
  Call call("dense", Place{});
  const std::filesystem::path folder = to_path(call.argument("workspace", workspace));
  const auto [patch_match, fusion] = to_mvs_options("dense", keywords);
  const DenseOptions options{
      .patch_match = patch_match,
      .fusion = fusion,
      .maps = {.min_depth = to_optional(call.argument("min_depth", min_depth), to_double),
               .max_depth = to_optional(call.argument("max_depth", max_depth), to_double)},
      .cloud = {.output = to_optional(call.argument("output", output), to_cloud_path),
                .preview = to_optional(call.argument("preview", preview), to_path),
                .masks = to_optional(call.argument("masks", masks), to_path)},
      .overwrite = to_bool(call.argument("overwrite", overwrite))};
  std::optional<Device> named;
  if (text_of(device) != "auto") named = to_optional(call.argument("device", device), to_device);
  const DenseCallbacks callbacks = callbacks_into_python(call, progress, note);

  DenseResult result;
  call.run([&](const Context& shared) {
    const auto work_on = [&](Device where) {
      // Nothing stays in memory, so a pool that outlived the call would only keep gigabytes from others.
      Context passing(
          {.device = where, .threads = shared.threads(), .should_stop = [&] { return should_stop(shared); }});
      const ForkDelay no_fork;
      result = dense(passing, folder, options, callbacks);
    };
    named ? work_on(*named) : work_on_any_device(callbacks, work_on);
  });
  const auto& [reading, matching, fusing, writing] = result.seconds;
  return nb::make_tuple(nb::make_tuple(result.cloud, result.points, result.views, result.reused_views,
                                       result.skipped_views, result.double_coordinates),
                        counts_of(result.rejections), nb::make_tuple(reading, matching, fusing, writing));
}

}  // namespace

void bind_dense(nb::module_& module) { define(module, "dense", reconstruct); }

}  // namespace vergence::python
