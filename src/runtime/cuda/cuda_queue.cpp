#include "runtime/cuda/cuda_queue.hpp"

#include <utility>

#include "runtime/cuda/copies.hpp"
#include "runtime/cuda/zero.hpp"
#include "runtime/gpu.hpp"
#include "runtime/host_copy.hpp"

namespace lapilli::gpu {
namespace {

/// The gate opens when the event has been recorded, or with the failure that prevented it.
struct CudaMarker final : Marker, Latch {
  explicit CudaMarker(int card) : ordinal(card) {}
  CudaMarker(const CudaMarker&) = delete;
  CudaMarker& operator=(const CudaMarker&) = delete;

  ~CudaMarker() override {
    const CurrentDevice current(ordinal, std::nothrow);
    event.reset();
  }

  void synchronize() override {
    pass();
    const CurrentDevice current(ordinal);
    check(cudaEventSynchronize(event.get()), "finish its work");
  }

  int ordinal;
  StreamEvent event;
};

void order_streams(cudaStream_t earlier, cudaStream_t later) {
  const StreamEvent event = make_event();
  check(cudaEventRecord(event.get(), earlier), "record an event");
  check(cudaStreamWaitEvent(later, event.get()), "order two streams");
}

}  // namespace

void CudaEngine::copy(const Region& to, const Region& from, Part part) {
  const auto needs_staging = [part](Place place) {
    return place.kind == Place::Kind::pageable || (place.on_host() && part != Part::all);
  };
  if (needs_staging(from.place)) {
    ring_.upload(to, from, part);
  } else if (needs_staging(to.place)) {
    ring_.download(to, from, part);
  } else {
    copy_directly(handles_.stream(), to, from);
  }
}

void CudaEngine::zero(const Region& region, Part part) {
  if (region.place == Place{Place::Kind::gpu, ordinal_}) {
    return zero_part(handles_.stream(), region, part);
  }
  check(cudaStreamSynchronize(handles_.stream()), "finish earlier copies");
  if (region.place.on_host()) {
    zero_on_host(region, part);
  } else {
    back_end().zero_blocking(region, part);
  }
}

void CudaEngine::finish() { check(cudaStreamSynchronize(handles_.stream()), "finish its work"); }

void CudaEngine::follow(void* stream) {
  order_streams(static_cast<cudaStream_t>(stream), handles_.stream());
}

void CudaEngine::precede(void* stream) {
  order_streams(handles_.stream(), static_cast<cudaStream_t>(stream));
}

CudaQueue::CudaQueue(int ordinal, Lane lane)
    : ordinal_(ordinal),
      copies_(lane == Lane::upload || lane == Lane::download),
      engine_(ordinal, lane != Lane::bulk) {}

void CudaQueue::submit(Job job) {
  host_queue_.push(
      [this, job = std::move(job)] {
        const CurrentDevice current(ordinal_);
        job(engine_);
      },
      !copies_);
}

Event CudaQueue::record() {
  auto marker = std::make_shared<CudaMarker>(ordinal_);
  host_queue_.push(
      [this, marker] {
        const CurrentDevice current(ordinal_);
        marker->event = make_event();
        check(cudaEventRecord(marker->event.get(), stream()), "record an event");
      },
      true);
  host_queue_.push_signal(marker);
  return marker;
}

void CudaQueue::wait(const Event& event) {
  auto marker = std::static_pointer_cast<CudaMarker>(event);
  const bool recorded = marker->is_open();
  host_queue_.push(
      [this, marker = std::move(marker)] {
        marker->pass();
        const CurrentDevice current(ordinal_);
        check(cudaStreamWaitEvent(stream(), marker->event.get()), "order two streams");
      },
      recorded);
}

void CudaQueue::run_now(const Job& job) {
  const CurrentDevice current(ordinal_);
  try {
    job(engine_);
  } catch (...) {
    drain();
    throw;
  }
}

void CudaQueue::drain() noexcept {
  host_queue_.drain();
  const CurrentDevice current(ordinal_, std::nothrow);
  discard_status(cudaStreamSynchronize(stream()));
}

}  // namespace lapilli::gpu
