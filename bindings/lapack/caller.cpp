#include "caller.hpp"

#include <memory>

namespace lapilli::drop_in {
namespace {

thread_local const void* current_caller = nullptr;

AddressRange find_own_addresses() noexcept {
  return LoadedObjects().holding(reinterpret_cast<const void*>(&own_path))->addresses;
}

const AddressRange own_addresses = find_own_addresses();

}  // namespace

/// If a forwarded routine ends with a jump to another, that one returns to the drop-in. It is then
/// still the same caller's work.
const void* exchange_caller(const void* address) noexcept {
  const void* const previous = current_caller;
  if (!own_addresses.contains(address)) current_caller = address;
  return previous;
}

const SystemRoutine& SystemRoutines::find(std::string_view name) noexcept {
  const Entry* const first = first_.load();
  for (const Entry* entry = first; entry != nullptr; entry = entry->next) {
    if (entry->routine.callers.contains(current_caller) && entry->name == name)
      return entry->routine;
  }
  Entry* const added =
      std::make_unique<Entry>(
          Entry{name, find_system_routine(naming_, type_, name, current_caller), first})
          .release();
  while (!first_.compare_exchange_weak(added->next, added)) {
  }
  return added->routine;
}

}  // namespace lapilli::drop_in
