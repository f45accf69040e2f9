#pragma once

// Runs a routine on one member after another, each with its columns distributed over all the
// devices.

#include "dense/blas/columns.hpp"
#include "tensor/operands.hpp"

namespace lapilli::tensor {

class Spread {
 public:
  /// Starts a call on all the context's devices.
  explicit Spread(Routine& routine);
  Spread(const Spread&) = delete;
  Spread& operator=(const Spread&) = delete;
  /// Adds the bytes that the devices moved to the statistics, even if their work threw.
  ~Spread();

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] dense::TaskFlow& flow() { return flow_; }

  /// Calls `algorithm()` as a workspace query, and then for each member. Throws OutOfMemory before
  /// it touches the arguments.
  void run(const std::function<void()>& algorithm);

  // The rest are for the algorithm.

  /// Submits `work(chunk)`, where the chunk is the current member.
  void on(int device, dense::Dependencies dependencies, std::function<void(Chunk&)> work);

  /// Submits `work(chunk, cols, block)` for each block of columns.
  template <class X, class Work>
  void on_blocks(const dense::Columns<X>& a, const Work& work) {
    for (Index index = 0; index < a.distribution.blocks(); ++index) {
      const Range cols = a.distribution.block(index);
      on(a.owner(cols), {.inout = {a[cols]}},
         [=, block = a[cols]](Chunk& chunk) { work(chunk, cols, block); });
    }
  }

  /// Waits for all tasks, and throws what they reported.
  void check() { routine_.throw_for_status(flow_.finish(), member_); }

 private:
  Routine& routine_;
  Call call_;
  std::vector<Traffic> traffics_;
  Scheduler scheduler_;
  dense::TaskFlow flow_;
  Index member_ = 0;
};

/// Loads whole columns of a Hermitian matrix from its one stored triangle.
template <Scalar T>
void load_hermitian_columns(Chunk& chunk, const Input<T>& input, Triangle triangle, Range cols,
                            MatrixBatch<T> to);

}  // namespace lapilli::tensor
