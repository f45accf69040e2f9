#pragma once

// One call of a routine on tensors. It broadcasts the arguments, allocates the results, distributes
// the batch over the devices in chunks of bounded workspace, and turns status flags into errors.

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "tensor/argument.hpp"
#include "tensor/invocation.hpp"
#include "tensor/staging.hpp"

namespace lapilli::tensor {

/// What an entry in DeviceStatus::pivot means.
enum class BadPivot : std::uint8_t {
  singular_matrix,
  zero_diagonal,
  indefinite,
  indefinite_second
};

/// Which inputs a routine scales, and so wants reported in DeviceStatus::extreme.
enum class Scales : std::uint8_t { none, near_range_ends, far_from_one };

class Routine;

/// Members of the batch that one device works on together.
struct Chunk {
  const Routine& routine;
  dense::Worker& w;
  Traffic& traffic;
  Index first;
  Index count;
  /// A body that needs only our own kernels clears this, which saves cuBLAS's workspace.
  bool uses_libraries = true;

  /// Runs `op` as the chunk's only arithmetic. The rest of the body may only copy.
  template <Scalar T>
  void run_in_one_kernel(const std::type_identity_t<ops::SmallOp<T>>& op) {
    uses_libraries = false;
    w.run<T>(op);
  }

  template <class T>
  [[nodiscard]] MatrixBatch<T> take(Index rows, Index cols = 1,
                                    Layout layout = Layout::col_major) const {
    return w.workspace.take<T>(rows, cols, count, layout);
  }

  /// Waits for the inputs to load, and throws NonFinite for a NaN or Inf. Returns whether any of
  /// them may need scaling.
  [[nodiscard]] bool inspect_inputs() const;
  [[nodiscard]] ops::Failures failures() const;
  /// Whether fast math applies to a factorisation of that order on the devices that would do it.
  [[nodiscard]] bool has_fast_math(Index order) const;
};

/// The memory of a result, as a caller gets it.
struct Allocation {
  std::shared_ptr<void> memory;
  Shape shape;
  Shape strides;
  Place place;
};

class Routine {
 public:
  /// The index in DeviceStatus::non_finite for results. 0 and 1 are for the first two arguments.
  static constexpr std::size_t kOverflow = 2;
  using Body = std::function<void(Chunk&)>;

  /// The invocation must outlive the routine.
  Routine(const Invocation& call, Dtype dtype, std::vector<Argument> arguments);

  [[nodiscard]] Context& context() const { return invocation_.context; }
  [[nodiscard]] Dtype dtype() const { return dtype_; }
  [[nodiscard]] const Batch& batch() const { return batch_; }
  [[nodiscard]] const std::vector<Argument>& arguments() const { return arguments_; }

  /// Throws InvalidArgument unless argument `index` has as many rows as the first.
  void require_matching_rows(std::size_t index) const;

  /// Whether the caller has given memory for the next result.
  [[nodiscard]] bool has_output() const { return outputs_taken_ < invocation_.outputs.size(); }
  /// Takes or allocates a result whose shape is the batch's followed by `tail`. Call it before
  /// run(), whose wait for the caller's stream then also covers an allocator that reuses memory in
  /// stream order.
  Allocation allocate(std::initializer_list<Index> tail, ElementType type, Bytes element);

  /// Calls `body` for workspace queries and then for each chunk, on a thread for each device.
  /// `fmas` counts one member's multiply-adds. Throws OutOfMemory before it touches the arguments.
  void run(double fmas, const Body& body);
  /// Like run(), for a body whose O(n³) steps all take a dense::DeviceGroup. It gets one if the
  /// context names several devices for one large matrix, or if `may_use_cpu` and the matrix does
  /// not fit on one device. It then runs for one member at a time, on the host or on the matrix's
  /// GPU.
  void run_at_any_size(double fmas, const Body& body);
  /// Whether run() has its memory, and so may have touched the arguments.
  [[nodiscard]] bool started() const { return started_; }
  /// Sets started(), for work that bypasses run().
  void note_start() { started_ = true; }

  /// Starts a call on the context, and so waits for the caller's stream.
  [[nodiscard]] Call start_call(int gpus_worth_using) const;

  /// Waits for the caller's stream without starting a call.
  void wait_for_caller() const;

  /// Throws the error, if any, in the status of a finished chunk that starts with member `first`.
  void throw_for_status(const DeviceStatus& status, Index first) const;

  BadPivot bad_pivot = BadPivot::singular_matrix;
  Scales scales = Scales::far_from_one;
  /// Whether this is the last method to try. Host arrays that `auto` sent to a GPU then fall back
  /// to the CPU if they do not fit there.
  bool may_use_cpu = true;
  /// Whether to stop once the memory is allocated, and so only find out if the call would fit.
  bool is_dry_run = false;

 private:
  void run_on(Call call, double flops, const Body& body);
  void run_with_group(double flops, const Body& body, bool on_host);
  void leave_pending(Call call, Index first) const;

  const Invocation& invocation_;
  std::size_t outputs_taken_ = 0;
  Dtype dtype_;
  std::vector<Argument> arguments_;
  Batch batch_;
  std::vector<Place> places_;
  std::atomic<bool> started_ = false;
};

}  // namespace lapilli::tensor
