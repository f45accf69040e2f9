#include <memory>

#include "boundary.hpp"

using lapilli::c::Arguments;
using lapilli::c::context_of;
using lapilli::c::guarded;
using lapilli::c::report;

const char* lapilli_version() {
  static const std::string text = lapilli::version();
  return text.c_str();
}

int64_t lapilli_context_create_joined(lapilli_context** context, const char* devices,
                                      const char* memory, const char* math, lapilli_join join,
                                      const void* comm) {
  return guarded([&](Arguments& check) {
    *check.pointer(context, "context") = nullptr;
    const auto text = [](const char* given) { return given == nullptr ? "" : given; };
    lapilli::ContextOptions options{text(devices), text(memory), text(math)};
    if (join != nullptr) join(comm, &options.communicator);
    *context = std::make_unique<lapilli_context>(lapilli::Context(options)).release();
  });
}

int64_t lapilli_context_create(lapilli_context** context, const char* devices, const char* memory,
                               const char* math) {
  return lapilli_context_create_joined(context, devices, memory, math, nullptr, nullptr);
}

void lapilli_context_destroy(lapilli_context* context) { delete context; }

int64_t lapilli_context_set_stream(lapilli_context* context, void* cuda_stream) {
  return guarded([&](Arguments&) { context_of(context).set_stream(cuda_stream); });
}

int64_t lapilli_context_stats(lapilli_context* context, int64_t* peak_device_bytes,
                              int64_t* bytes_to_device, int64_t* bytes_to_host) {
  return guarded([&](Arguments&) {
    const lapilli::Stats stats = context_of(context).stats();
    report(peak_device_bytes, stats.peak_device_bytes);
    report(bytes_to_device, stats.bytes_to_device);
    report(bytes_to_host, stats.bytes_to_host);
  });
}
