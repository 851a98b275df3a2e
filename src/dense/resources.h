// Checks, before any work, that a job has the disk and the memory that it needs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "vergence/context.h"

namespace vergence::reconstruction {

/// Bytes that will be written to a file, whose folder need not be there yet.
struct PlannedFile {
  std::filesystem::path path;
  std::int64_t bytes = 0;
};

/// Throws an IoError unless each file system has room for what its files add to those that they replace.
void require_disk(const std::vector<PlannedFile>& files);

struct MemoryNeed {
  std::int64_t device = 0;
  std::int64_t host = 0;
};

/// Throws OutOfMemory unless `need(longest_side)` fits, and names a smaller side that would.
void require_job_memory(const Context& context, int longest_side, const std::function<MemoryNeed(int)>& need);

}  // namespace vergence::reconstruction
