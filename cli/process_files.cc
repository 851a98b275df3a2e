#include "process_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <utility>

#include "core/host_capacity.h"
#include "core/sizes.h"
#include "file_pairs.h"
#include "memory_budget.h"
#include "report.h"
#include "seconds.h"

namespace vergence::cli {
namespace {

/// The pixels, the result, and the codec's buffers or the operation's scratch memory.
constexpr std::int64_t copies_in_flight = 4;

/// The operations cost about as much as a copy to a GPU and back, so "auto" never repays starting CUDA.
std::optional<Context> requested_gpu(const CommonOptions& options) {
  if (!options.device || !options.device->is_cuda()) return std::nullopt;
  return options.context_on(*options.device);
}

/// Each worker takes one file at a time through all stages, so the stages of different files overlap.
class Pipeline {
 public:
  Pipeline(const FileArguments& arguments, const ImageOperation& operation)
      : arguments_(arguments),
        operation_(operation),
        gpu_(requested_gpu(arguments.common)),
        files_(pair_files(arguments.inputs, arguments.output, arguments.overwrite)),
        threads_(arguments.common.context_on(Device::cpu()).threads()),
        // Workers beyond the processors would add only memory.
        workers_(static_cast<int>(
            std::min<std::size_t>(std::min(threads_, Context().threads()), files_.inputs.size()))),
        budget_(available_host_memory() / 2),
        report_(files_, arguments.common.quiet) {}

  Device device() const { return gpu_ ? gpu_->device() : Device::cpu(); }

  /// Returns the number of files that failed.
  std::size_t run() {
    std::vector<std::future<void>> others;
    for (int worker = 1; worker < workers_; ++worker) {
      others.push_back(std::async(std::launch::async | std::launch::deferred, [this] { work(); }));
    }
    work();
    for (std::future<void>& other : others) other.get();
    return report_.finish();
  }

 private:
  void work() {
    Context context({.threads = threads_ / workers_});
    for (std::size_t index = next_file_++; index < files_.inputs.size(); index = next_file_++) {
      try {
        report_.success(index, process(context, index));
      } catch (const std::exception& error) {
        if (files_.inputs.size() == 1) throw;
        context.empty_cache();
        report_.failure(index, error.what());
      }
    }
  }

  /// Returns notes for the user.
  std::vector<std::string> process(Context& context, std::size_t index) {
    const ImageFile input(files_.inputs[index], {.refuse_frames = true});
    const ImageInfo result = checked_result(input.info(), files_.outputs[index]);
    const std::int64_t bytes = saturating_product({copies_in_flight, tight_bytes(result.shape, result.type)});
    const MemoryBudget::Claim claim(budget_, bytes);
    std::vector<std::string> notes = convert(context, index, input, result);
    // What a pool keeps for the next file is outside the budget.
    if (bytes > budget_.total() / (2 * workers_)) context.empty_cache();
    return notes;
  }

  ImageInfo checked_result(ImageInfo image, const std::filesystem::path& output) const {
    if (operation_.change == PixelChange::transposed) std::swap(image.shape.width, image.shape.height);
    const auto check = [&] { check_image_format(output, image); };
    if (files_.output_is_named) {
      from_command_line(check);
    } else {
      check();
    }
    return image;
  }

  std::vector<std::string> convert(Context& context, std::size_t index, const ImageFile& input,
                                   const ImageInfo& result) {
    const std::filesystem::path& output = files_.outputs[index];
    OutputFiles outputs({output});
    report_.stage(index, "reading");
    AnyImage image = input.read(context);

    report_.stage(index, "working on");
    std::vector<std::string> notes;
    if (const auto advice = operation_.advise ? operation_.advise(image) : std::nullopt)
      notes.push_back(*advice);
    if (operation_.change == PixelChange::mirrored) {
      apply(context, image, image);
    } else {
      AnyImage changed(context, result.type, result.shape);
      apply(context, image, changed);
      image = std::move(changed);
    }

    report_.stage(index, "writing");
    const WriteOptions options{arguments_.quality, metadata_after(operation_.change, input.metadata())};
    for (const std::string& what : write_image(context, outputs, output, image, options)) {
      notes.push_back("dropped " + what);
    }
    files_.check_vacant(index);  // Again, for a file system on which "A.png" and "a.png" are one file.
    outputs.commit();
    return notes;
  }

  /// Workers take turns on the GPU, which then holds one image at a time.
  void apply(Context& cpu, ImageView image, MutableImageView out) {
    if (!gpu_) return operation_.apply(cpu, image, out);
    const std::scoped_lock turn(gpu_mutex_);
    operation_.apply(*gpu_, image, out);
    gpu_->synchronize();
  }

  const FileArguments& arguments_;
  const ImageOperation& operation_;
  std::optional<Context> gpu_;
  std::mutex gpu_mutex_;
  FilePairs files_;
  int threads_;
  int workers_;
  MemoryBudget budget_;
  Report report_;
  std::atomic<std::size_t> next_file_ = 0;
};

}  // namespace

void process_files(const FileArguments& arguments, const ImageOperation& operation) {
  const auto start = Clock::now();
  Pipeline pipeline(arguments, operation);
  const std::size_t failures = pipeline.run();
  const std::size_t written = arguments.inputs.size() - failures;
  if (!arguments.common.quiet) {
    fmt::print("wrote {} file{} in {:.2f} s on {}\n", written, written == 1 ? "" : "s", seconds_since(start),
               to_string(pipeline.device()));
  }
  if (failures > 0) throw Error(fmt::format("{} of {} files failed", failures, arguments.inputs.size()));
}

}  // namespace vergence::cli
