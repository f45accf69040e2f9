#include "symbols.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>

namespace lapilli::drop_in {
namespace {

Dl_info owner_of(const void* address) {
  Dl_info owner{};
  return dladdr(address, &owner) != 0 ? owner : Dl_info{};
}

Dl_info this_library() { return owner_of(reinterpret_cast<const void*>(&own_path)); }

/// Looks up `symbol` in the library at `path`, which stays loaded if the symbol is found.
void* find_in(const char* path, int flags, const Name& symbol) {
  std::unique_ptr<void, int (*)(void*)> library(dlopen(path, RTLD_LAZY | flags), dlclose);
  void* const found = library ? dlsym(library.get(), symbol.data()) : nullptr;
  if (found == nullptr || owner_of(found).dli_fbase == this_library().dli_fbase) return nullptr;
  std::ignore = library.release();
  return found;
}

/// The definition after the drop-in's in the global scope. If that scope has none at all, the
/// drop-in was itself loaded locally, and RTLD_NEXT would search the scope of its first user.
void* find_globally(const Name& symbol) {
  const std::unique_ptr<void, int (*)(void*)> program(dlopen(nullptr, RTLD_LAZY), dlclose);
  return dlsym(program.get(), symbol.data()) == nullptr ? nullptr : dlsym(RTLD_NEXT, symbol.data());
}

/// The first definition in an object or its dependencies. Those are also searched one by one, since
/// the drop-in may be among them.
void* find_below(const LoadedObject& object, const Name& symbol) {
  if (void* const found = find_in(object.path.c_str(), RTLD_NOLOAD, symbol)) return found;
  for (const std::string& name : object.needed) {
    if (void* const found = find_in(name.c_str(), RTLD_NOLOAD, symbol)) return found;
  }
  return nullptr;
}

/// The loader searches the global scope as it was when the caller was loaded, and then the local
/// scope of the library that dlopen was given.
void* find_in_scopes(const LoadedObjects& objects, const LoadedObject& caller, const Name& symbol) {
  void* const global = find_globally(symbol);
  const LoadedObject* const global_owner = objects.holding(global);
  if (global_owner != nullptr && global_owner <= &caller) return global;
  void* local = find_below(objects.root_of(caller), symbol);
  if (local == nullptr) local = find_below(caller, symbol);
  const LoadedObject* const local_owner = objects.holding(local);
  if (local_owner == nullptr || (global_owner != nullptr && global_owner <= local_owner))
    return global;
  // The answer is kept for the caller's addresses, so no other library may take those over.
  std::ignore = dlopen(caller.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return local;
}

/// For a caller whose scopes have no LAPACK, such as one that was handed a pointer to the routine.
void* find_anywhere(const LoadedObjects& objects, const Name& symbol) {
  if (void* const found = find_globally(symbol)) return found;
  for (const LoadedObject& object : objects.all()) {
    if (void* const found = find_in(object.path.c_str(), RTLD_NOLOAD, symbol)) return found;
  }
  // The linker drops a LAPACK that follows the drop-in and resolves no other symbol, so load one.
  for (const char* const path : {"liblapack.so.3", "libopenblas.so.0"}) {
    if (void* const found = find_in(path, RTLD_LOCAL, symbol)) return found;
  }
  std::fprintf(stderr, "lapilli: the program called %s, but no LAPACK that has it is loaded\n",
               symbol.data());
  std::abort();
}

bool has_wide_integers(Naming naming, const void* routine) {
  using Version = void(std::int64_t*, std::int64_t*, std::int64_t*);
  auto* const version = reinterpret_cast<Version*>(
      find_in(owner_of(routine).dli_fname, RTLD_NOLOAD, name_of(naming, "", "ilaver")));
  if (version == nullptr) return false;
  // An ilaver with 32-bit integers overwrites only half of each -1, which stays negative.
  std::array<std::int64_t, 3> parts{-1, -1, -1};
  version(parts.data(), &parts[1], &parts[2]);
  return parts[0] >= 0;
}

}  // namespace

Name name_of(Naming naming, std::string_view type, std::string_view routine) noexcept {
  Name name{};
  std::size_t length = 0;
  for (const std::string_view part : {naming.prefix, type, routine, naming.suffix}) {
    length += part.copy(name.data() + length, name.size() - 1 - length);
  }
  return name;
}

SystemRoutine find_system_routine(Naming naming, std::string_view type, std::string_view routine,
                                  const void* caller) noexcept {
  const Name symbol = name_of(naming, type, routine);
  const LoadedObjects objects;
  const LoadedObject* const object = objects.holding(caller);
  void* found = object == nullptr ? nullptr : find_in_scopes(objects, *object, symbol);
  if (found == nullptr) found = find_anywhere(objects, symbol);
  const auto address = reinterpret_cast<std::uintptr_t>(caller);
  return {found, has_wide_integers(naming, found),
          object == nullptr ? AddressRange{address, address + 1} : object->addresses};
}

const char* own_path() noexcept { return this_library().dli_fname; }

}  // namespace lapilli::drop_in
