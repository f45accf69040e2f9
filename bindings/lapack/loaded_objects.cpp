#include "loaded_objects.hpp"

#include <link.h>

#include <algorithm>
#include <limits>
#include <span>
#include <string_view>

namespace lapilli::drop_in {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
void read_dynamic_section(LoadedObject& object, std::uintptr_t base, std::uintptr_t section) {
  const auto* const first = reinterpret_cast<const ElfW(Dyn)*>(section);
  const char* strings = nullptr;
  for (const auto* entry = first; entry->d_tag != DT_NULL; ++entry) {
    // The loader relocates this address only if the section is writable.
    const std::uintptr_t address = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRTAB)
      strings = reinterpret_cast<const char*>(address < base ? base + address : address);
  }
  for (const auto* entry = first; strings != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_SONAME) object.soname = strings + entry->d_un.d_val;
    if (entry->d_tag == DT_NEEDED) object.needed.emplace_back(strings + entry->d_un.d_val);
  }
}
// NOLINTEND(performance-no-int-to-ptr)

LoadedObject describe(const dl_phdr_info& info) {
  LoadedObject object{info.dlpi_name};
  AddressRange& range = object.addresses;
  range.begin = std::numeric_limits<std::uintptr_t>::max();
  for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const std::uintptr_t start = info.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) read_dynamic_section(object, info.dlpi_addr, start);
    if (segment.p_type == PT_LOAD)
      range = {std::min(range.begin, start), std::max(range.end, start + segment.p_memsz)};
  }
  return object;
}

bool needs(const LoadedObject& user, const LoadedObject& library) {
  const std::string_view file = std::string_view(library.path).substr(library.path.rfind('/') + 1);
  return std::ranges::any_of(user.needed, [&](const std::string& name) {
    return name == library.soname || name == file || name == library.path;
  });
}

}  // namespace

LoadedObjects::LoadedObjects() {
  const auto note = [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
    static_cast<std::vector<LoadedObject>*>(list)->push_back(describe(*info));
    return 0;
  };
  dl_iterate_phdr(note, &objects_);
}

const LoadedObject* LoadedObjects::holding(const void* address) const {
  const auto found = std::ranges::find_if(
      objects_, [&](const LoadedObject& object) { return object.addresses.contains(address); });
  return found == objects_.end() ? nullptr : &*found;
}

/// An object is loaded after the first one that needs it.
const LoadedObject& LoadedObjects::root_of(const LoadedObject& object) const {
  const LoadedObject* const user = std::find_if(
      objects_.data(), &object, [&](const LoadedObject& other) { return needs(other, object); });
  return user == &object ? *user : root_of(*user);
}

}  // namespace lapilli::drop_in
