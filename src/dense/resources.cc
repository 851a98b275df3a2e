#include "dense/resources.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/host_capacity.h"
#include "core/require_memory.h"
#include "core/sizes.h"
#include "io/file_error.h"

namespace vergence::reconstruction {
namespace {

namespace fs = std::filesystem;

/// Smaller maps are of no use.
constexpr int least_suggested_side = 32;

struct DiskNeed {
  fs::path folder;
  std::int64_t added = 0;
  /// A file is written beside the one that it replaces.
  std::int64_t largest_replaced = 0;
};

/// The file system of the nearest folder above `file` that is there, and that folder.
std::pair<dev_t, fs::path> file_system_of(const fs::path& file) {
  std::error_code ignored;
  fs::path folder = fs::absolute(file, ignored).parent_path();
  struct stat status{};
  while (stat(folder.c_str(), &status) != 0 && folder.has_relative_path()) folder = folder.parent_path();
  return {status.st_dev, folder};
}

/// Why the need cannot be met, if it cannot.
std::optional<std::string> shortage(const Context& context, const MemoryNeed& need) {
  constexpr std::string_view job = "dense: the workspace";
  const bool on_gpu = context.device().is_cuda();
  try {
    require_memory(context, on_gpu ? need.device : saturating_sum({need.device, need.host}), job);
  } catch (const OutOfMemory& error) {
    return error.what();
  }
  const std::int64_t available = available_host_memory();
  if (!on_gpu || need.host <= available) return std::nullopt;
  return fmt::format("{} needs {} of memory on the host, but only {} is available", job,
                     format_bytes(need.host), format_bytes(available));
}

/// Free memory changes between one run and the next.
MemoryNeed with_margin(const MemoryNeed& need) {
  return {saturating_sum({need.device, need.device / 16}), saturating_sum({need.host, need.host / 16})};
}

}  // namespace

void require_disk(const std::vector<PlannedFile>& files) {
  std::map<dev_t, DiskNeed> needs;
  for (const PlannedFile& file : files) {
    const auto [file_system, folder] = file_system_of(file.path);
    DiskNeed& need = needs.try_emplace(file_system, folder).first->second;
    std::error_code missing;
    const auto size = static_cast<std::int64_t>(fs::file_size(file.path, missing));
    const std::int64_t replaced = missing ? 0 : std::min(size, file.bytes);
    need.added = saturating_sum({need.added, file.bytes - replaced});
    need.largest_replaced = std::max(need.largest_replaced, replaced);
  }
  for (const auto& [file_system, need] : needs) {
    std::error_code unknown;
    const fs::space_info space = fs::space(need.folder, unknown);
    const std::int64_t bytes = saturating_sum({need.added, need.largest_replaced});
    // Some network file systems report no size at all.
    if (unknown || space.capacity == 0 || std::cmp_less_equal(bytes, space.available)) continue;
    throw IoError(
        fmt::format("dense: too little disk space: the results need about {} in '{}', but only {} is "
                    "free; make room, or lower --max-image-size",
                    format_bytes(bytes), need.folder.string(),
                    format_bytes(static_cast<std::int64_t>(space.available))),
        std::make_error_code(std::errc::no_space_on_device));
  }
}

void require_job_memory(const Context& context, int longest_side,
                        const std::function<MemoryNeed(int)>& need) {
  const std::optional<std::string> reason = shortage(context, need(longest_side));
  if (!reason) return;
  int fits = 0;
  for (int low = least_suggested_side, high = longest_side - 1; low <= high;) {
    const int side = low + (high - low) / 2;
    if (shortage(context, with_margin(need(side)))) {
      high = side - 1;
    } else {
      fits = side;
      low = side + 1;
    }
  }
  throw OutOfMemory(fits > 0 ? fmt::format("{}; --max-image-size {} would fit", *reason, fits)
                             : fmt::format("{}; no --max-image-size would fit", *reason));
}

}  // namespace vergence::reconstruction
