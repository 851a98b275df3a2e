#pragma once

#include <cstdint>
#include <filesystem>

namespace vergence {

/// Bytes that the process can still take without swapping, being killed or being refused: the least that
/// physical memory, its control groups and RLIMIT_AS leave. `root` holds proc/ and sys/.
std::int64_t available_host_memory(const std::filesystem::path& root = "/");

}  // namespace vergence
