#include "core/host.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>

#include "core/text.hpp"

namespace lapilli {
namespace {

/// What follows `key` on the first line that starts with it.
std::string field_of(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const auto start = line.find_first_not_of(": \t", key.size());
    return start == std::string::npos ? "" : std::string(trim(line.substr(start)));
  }
  return {};
}

std::optional<Bytes> number_of(const char* path, std::string_view key = {}) {
  const std::string text = field_of(path, key);
  Bytes value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) return {};
  return value;
}

}  // namespace

HostMemory host_memory() {
  HostMemory memory;
  memory.total = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  memory.available = number_of("/proc/meminfo", "MemAvailable").value_or(memory.total / 2 / kKiB);
  memory.available *= kKiB;

  const auto apply_limit = [&](const char* limit_path, const char* stat_path, const char* key) {
    if (const auto limit = number_of(limit_path)) {
      const Bytes used = number_of(stat_path, key).value_or(0);
      memory.total = std::min(memory.total, *limit);
      memory.available = std::clamp<Bytes>(*limit - used, 0, memory.available);
    }
  };
  apply_limit("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon ");
  apply_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes", "/sys/fs/cgroup/memory/memory.stat",
              "total_rss ");
  return memory;
}

std::string host_processor() {
  const std::string model = field_of("/proc/cpuinfo", "model name");
  return model.empty() ? "CPU" : model;
}

}  // namespace lapilli
