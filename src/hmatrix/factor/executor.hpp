#pragma once

// A factorisation's shapes depend on the ranks that it finds, so no workspace query can size it in
// advance. It allocates as it goes.

#include <vector>

#include "dense/blas/blas.hpp"
#include "hmatrix/factor/kernels.hpp"

namespace lapilli::hmatrix {

/// A column-major batch that owns its device memory.
template <class X>
struct Owned : MatrixBatch<X> {
  Buffer memory{};

  [[nodiscard]] Bytes bytes() const { return this->stride * this->count * size_of<X>; }
};

/// Device memory that grows on demand. The work on one queue runs in order, and so may reuse it
/// without waiting.
class Scratch {
 public:
  /// Invalidates what was taken before.
  std::byte* take(Device& device, Bytes bytes);

  template <class X>
  MatrixBatch<X> take(Device& device, Index rows, Index cols) {
    auto* const data = reinterpret_cast<X*>(take(device, rows * cols * size_of<X>));
    return MatrixBatch<X>::of(col_major(data, rows, cols, std::max<Index>(rows, 1)));
  }

 private:
  Buffer memory_;
  Bytes bytes_ = 0;
};

/// Runs work in order on one device, whose queues must be idle.
class Executor {
 public:
  /// Calls `work`, and waits for the device.
  static void run_on(Device& device, const std::function<void(Executor&)>& work);

  [[nodiscard]] Device& device() const { return w.device(); }
  /// The size of a temporary array that is large enough for full speed, or else affordable.
  [[nodiscard]] Bytes temporary_bytes() const;

  template <class X>
  [[nodiscard]] Owned<X> allocate(Index rows, Index cols, Index count = 1) const {
    Buffer memory = device().allocate_checked(std::max<Index>(rows * cols * count, 1) * size_of<X>);
    const auto first =
        col_major(reinterpret_cast<X*>(memory.get()), rows, cols, std::max<Index>(rows, 1));
    return {MatrixBatch<X>::of(first, count, rows * cols), std::move(memory)};
  }

  void copy(std::byte* to, Place to_place, const std::byte* from, Place from_place,
            Bytes bytes) const;

  /// Returns a list that the device can read, which is `list` itself on the host.
  template <class X>
  std::span<const X> share(const std::vector<X>& list, Scratch& scratch) const {
    if (device().place().on_host()) return list;
    const std::span bytes = std::as_bytes(std::span(list));
    std::byte* const to = scratch.take(device(), std::ssize(bytes));
    copy(to, device().place(), bytes.data(), {}, std::ssize(bytes));
    return {reinterpret_cast<const X*>(to), list.size()};
  }

  /// Waits for a batch without gaps, and returns its entries.
  template <class X>
  [[nodiscard]] std::vector<X> download(MatrixBatch<X> a) const {
    std::vector<X> entries(a.entries());
    copy(reinterpret_cast<std::byte*>(entries.data()), {}, reinterpret_cast<std::byte*>(a.data),
         device().place(), a.entries() * size_of<X>);
    w.engine().finish();
    return entries;
  }

  template <Scalar W>
  void run(const FactorKernel<W>& kernel) const;
  /// Runs dense drivers on `w`, after a workspace query of the same routine.
  void dense(const dense::Worker::Routine& routine);
  void release_workspace() { workspace_ = {}; }

  dense::Worker w;

 private:
  Executor(Device& device, Engine& engine) : w(device, engine) {}

  Scratch workspace_;
};

}  // namespace lapilli::hmatrix
