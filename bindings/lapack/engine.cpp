#include "engine.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>

#include "settings.hpp"

namespace lapilli::drop_in {
namespace {

constexpr const char* kCapThatNeverBinds = "1000000GiB";

thread_local int bypass_depth = 0;

/// The drop-in's global state. It lasts as long as the process, because other threads and exit
/// handlers may call LAPACK until the very end.
struct Engine {
  std::mutex mutex;
  /// The process that first constructed a ContextLock. Any other is the child of a fork.
  std::atomic<pid_t> owner = 0;
  std::atomic<bool> permanently_unavailable = false;
  void* library = nullptr;
  lapilli_context* context = nullptr;
};
constinit Engine engine;

/// Loads liblapilli from the drop-in's own directory, or else from the loader's search path.
void* load_library() {
  const std::unique_ptr<char, void (*)(void*)> own(realpath(own_path(), nullptr), std::free);
  std::string path = own ? own.get() : "";
  path.erase(path.rfind('/') + 1);
  path += LAPILLI_LIBRARY;
  return dlopen(access(path.c_str(), R_OK) == 0 ? path.c_str() : LAPILLI_LIBRARY,
                RTLD_LAZY | RTLD_LOCAL);
}

const char* last_error() {
  auto* const get =
      reinterpret_cast<decltype(&lapilli_last_error)>(dlsym(engine.library, "lapilli_last_error"));
  return get == nullptr ? "" : get();
}

/// Appends a line in one write, so that processes can share the file. `why` is null if the call was
/// taken. A failure must not disturb the program.
void add_to_tally(const char* routine, double seconds, const char* why) {
  if (settings().tally == nullptr) return;
  const int file = open(settings().tally, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  dprintf(file, "%s %.0f%s%s\n", routine, 1e6 * seconds, why == nullptr ? "" : " ",
          why == nullptr ? "" : why);
  close(file);
}

}  // namespace

Bypass::Bypass() { ++bypass_depth; }
Bypass::~Bypass() { --bypass_depth; }
bool Bypass::is_active() { return bypass_depth > 0; }

ContextLock::ContextLock(const Name& routine, Index order) : routine_(routine), order_(order) {
  // A forked child has neither its parent's threads nor its GPU, and the mutex may stay locked.
  pid_t owner = 0;
  if (!engine.owner.compare_exchange_strong(owner, getpid()) && owner != getpid()) {
    log_forwarded("the process has forked");
    return;
  }
  if (engine.permanently_unavailable) return;
  lock_ = std::unique_lock(engine.mutex);
  if (engine.library == nullptr) engine.library = load_library();
  if (engine.library == nullptr) {
    engine.permanently_unavailable = true;
    log_forwarded(dlerror());
    return;
  }
  if (engine.context == nullptr) {
    // Ask for a GPU, since `auto` would fall back on the CPU, where the system's LAPACK should run.
    // A memory cap makes `cpu` work on copies, as a GPU does, so a failed call can still be
    // forwarded. Fast math is off: it may fail on a positive definite matrix, and LAPACK has no
    // `info` for that.
    const Index status = reinterpret_cast<decltype(&lapilli_context_create)>(
        find(name_of({"lapilli_", ""}, "", "context_create")))(
        &engine.context, settings().names_devices ? nullptr : "cuda:0",
        settings().names_plain_cpu ? kCapThatNeverBinds : nullptr, "standard");
    engine.permanently_unavailable = status != 0 && status != LAPILLI_ERROR_MEMORY;
    if (status != 0) log_forwarded();
  }
  context_ = engine.context;
}

void* ContextLock::find(const Name& function) {
  void* const found = dlsym(engine.library, function.data());
  if (found == nullptr) throw std::runtime_error(dlerror());
  return found;
}

void ContextLock::log_taken() const {
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
  add_to_tally(routine_.data(), time.count(), nullptr);
  if (settings().verbosity < 1) return;
  std::fprintf(stderr, "lapilli: %s, n = %" PRId64 ", %.4f s\n", routine_.data(), order_,
               time.count());
}

void ContextLock::log_forwarded(const char* why) const {
  if (why == nullptr) why = last_error();
  add_to_tally(routine_.data(), 0, why);
  if (settings().verbosity < 2) return;
  std::fprintf(stderr, "lapilli: handed on %s, n = %" PRId64 ": %s\n", routine_.data(), order_,
               why);
}

void ContextLock::log_failed() const {
  std::fprintf(stderr, "lapilli: %s failed with its input overwritten: %s\n", routine_.data(),
               last_error());
}

}  // namespace lapilli::drop_in

extern "C" LAPILLI_API void lapilli_lapack_bypass(int change) {
  lapilli::drop_in::bypass_depth += change;
}
