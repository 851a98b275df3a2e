#include "core/host_capacity.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "core/sizes.h"

namespace vergence {
namespace {

namespace fs = std::filesystem;

/// The number after `key` on the first line that starts with it.
std::optional<std::int64_t> read_number(const fs::path& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    std::int64_t number = 0;
    if (std::istringstream(line.substr(key.size())) >> number) return number;
  }
  return std::nullopt;
}

/// What versions 1 and 2 of control groups call things.
struct CgroupNames {
  std::string_view controller;  // In /proc/self/cgroup.
  std::string_view mount;
  std::string_view limit;
  std::string_view used;  // Leaves out the file cache, which the kernel drops on demand.
};
constexpr CgroupNames cgroup_v1{":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "};
constexpr CgroupNames cgroup_v2{"::/", "sys/fs/cgroup", "memory.max", "anon "};

std::int64_t room_in_cgroups(const fs::path& root, const CgroupNames& names) {
  std::int64_t room = too_many_bytes;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t found = line.find(names.controller);
    if (found == std::string::npos) continue;
    // Every ancestor's limit applies, and a container sees its own group at the top.
    for (fs::path group = line.substr(found + names.controller.size());; group = group.parent_path()) {
      const fs::path folder = root / names.mount / group;
      if (const auto limit = read_number(folder / names.limit)) {
        room = std::min(room, *limit - read_number(folder / "memory.stat", names.used).value_or(0));
      }
      if (!group.has_relative_path()) break;
    }
  }
  return room;
}

std::int64_t room_in_physical_memory(const fs::path& root) {
  if (const auto kib = read_number(root / "proc/meminfo", "MemAvailable:")) return *kib * 1024;
  return std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);  // A chroot may have no /proc.
}

std::int64_t room_in_address_space(const fs::path& root) {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > rlim_t{too_many_bytes}) return too_many_bytes;
  const std::int64_t mapped_kib = read_number(root / "proc/self/status", "VmSize:").value_or(0);
  return static_cast<std::int64_t>(limit.rlim_cur) - mapped_kib * 1024;
}

}  // namespace

std::int64_t available_host_memory(const fs::path& root) {
  const std::int64_t room = std::min({room_in_physical_memory(root), room_in_cgroups(root, cgroup_v1),
                                      room_in_cgroups(root, cgroup_v2), room_in_address_space(root)});
  return std::max<std::int64_t>(room, 0);
}

}  // namespace vergence
