#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace lapilli::fuzz {

/// A file in memory, with a name for each format: the readers choose by the name.
class InputFile {
 public:
  InputFile(std::initializer_list<const char*> names)
      : file_(memfd_create("input", 0), "input"),
        directory_(std::filesystem::temp_directory_path() / "lapilli-fuzz-XXXXXX") {
    if (mkdtemp(directory_.data()) == nullptr) io::throw_system_error(directory_, "create", errno);
    for (const char* name : names) {
      paths_.push_back(io::Path(directory_) / name);
      std::filesystem::create_symlink("/proc/self/fd/" + std::to_string(file_.descriptor()),
                                      paths_.back());
    }
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
  }

  /// Replaces the contents, and returns the names.
  [[nodiscard]] const std::vector<io::Path>& holding(std::span<const std::byte> bytes) const {
    if (ftruncate(file_.descriptor(), 0) != 0) io::throw_system_error(file_.name(), "empty", errno);
    file_.write(0, bytes);
    return paths_;
  }

 private:
  io::File file_;
  std::string directory_;
  std::vector<io::Path> paths_;
};

}  // namespace lapilli::fuzz
