#pragma once

// A snapshot of the program and the shared libraries that the dynamic loader has mapped.

#include <cstdint>
#include <string>
#include <vector>

namespace lapilli::drop_in {

struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] bool contains(const void* address) const {
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    return begin <= number && number < end;
  }
};

struct LoadedObject {
  /// It is empty for the program.
  std::string path;
  std::string soname{};
  /// The names of its direct dependencies (DT_NEEDED), in order.
  std::vector<std::string> needed{};
  AddressRange addresses{};
};

/// The objects lie in the order of their loading, so pointers to them compare in that order.
class LoadedObjects {
 public:
  LoadedObjects();

  [[nodiscard]] const std::vector<LoadedObject>& all() const { return objects_; }
  /// Null for an address that no object holds, such as that of code compiled at run time.
  [[nodiscard]] const LoadedObject* holding(const void* address) const;
  /// The program, or the library passed to dlopen, whose dependencies first brought in `object`.
  [[nodiscard]] const LoadedObject& root_of(const LoadedObject& object) const;

 private:
  std::vector<LoadedObject> objects_;
};

}  // namespace lapilli::drop_in
