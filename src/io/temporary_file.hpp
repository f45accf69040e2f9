#pragma once

#include <sys/types.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "io/file.hpp"

namespace lapilli::io {

/// A new file that vanishes unless it is published. Where the file system allows, it has no name
/// until then, so that not even a crash leaves it behind.
class TemporaryFile {
 public:
  enum class Naming : std::uint8_t { nameless_if_possible, named };

  /// Messages call the file `label`.
  TemporaryFile(Path directory, const Path& label, mode_t mode,
                Naming naming = Naming::nameless_if_possible);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const File& file() const { return file_; }
  /// The path of a file that was made with Naming::named.
  [[nodiscard]] const Path& name() const { return name_; }

  /// Syncs the file, and then atomically renames it to `target`, in the same directory.
  void publish(const Path& target) { publish_together({{this, target}}); }

  /// Publishes several files, each to its target. None is renamed until all are on the disk, and
  /// remove_all_before_exit() cannot come between two renames.
  static void publish_together(const std::vector<std::pair<TemporaryFile*, Path>>& moves);

  /// Removes every temporary file that has a name, and blocks the creation of more. It is
  /// async-signal-safe, for the handler of a signal that ends the process.
  static void remove_all_before_exit();

 private:
  /// Offers fresh names to `create` until it takes one. Returns 0 or an errno.
  template <class Create>
  int take_name(const Create& create);
  void forget_name();
  /// Syncs the file and gives it a temporary name, which leaves only the rename to do.
  void finish();

  Path directory_;
  File file_;
  /// Empty while the file has no temporary name.
  Path name_;
  /// The next in the linked list of files that have a temporary name.
  TemporaryFile* next_named_ = nullptr;
};

}  // namespace lapilli::io
