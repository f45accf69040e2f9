#pragma once

#include <span>

#include "krylov/kernels.hpp"
#include "runtime/device.hpp"

namespace lapilli::krylov {

/// The vectors and scalars of a solve, on one device. Operations run in order, but are held back to
/// be fused into a Round, so only wait() or fetch() is sure to start them.
class Space {
 public:
  struct Size {
    Dtype dtype;
    Index rows;
    Index columns;
    Index slots;
    /// GMRES's restart length, or 0 for the other methods.
    Index restart;
  };

  /// Throws OutOfMemory.
  Space(Device& device, const Size& size);

  [[nodiscard]] const Size& size() const { return size_; }
  [[nodiscard]] Place place() const { return device_.place(); }
  [[nodiscard]] std::byte* slot(Index number) const { return memory_.slots + number * slot_bytes_; }

  void run(const Combine& op);
  void run(const Reduce& op);
  void run(const Rule& rule);
  void run(const Randomize& op);
  void norm(Index slot, Index result) { run(Reduce{slot, 1, Reduce::kNone, result}); }
  void dot(Index conjugated, Index other, Index result) {
    run(Reduce{conjugated, 1, other, result});
  }
  void copy(Index target, Index source) { run(Combine{target, kZero, source, 1}); }
  /// target += sign weight source
  void add(Index target, Index source, Index weight, double sign = 1) {
    run(Combine{target, kOne, source, 1, weight, sign});
  }

  /// Copies one right-hand side's column.
  void copy_column(Index target, Index source, Index column);

  /// The longest restart, up to `wanted`, to which memory lets GMRES's basis grow.
  [[nodiscard]] Index longest_restart(Index wanted) const;
  /// Makes room for a longer cycle of GMRES, and keeps all its vectors and scalars.
  void lengthen(Index restart);

  void wait();
  /// Waits, and returns scalar `name` of each right-hand side. The next fetch() overwrites them.
  std::span<const Number> fetch(Index name);

 private:
  /// The bytes of the vectors, the scalars and the partial sums.
  [[nodiscard]] std::array<Bytes, 3> bytes_for(const Size& size) const;
  [[nodiscard]] Size with_restart(Index restart) const;
  void allocate(const Size& size);
  void copy_bytes(void* to, void* from, Bytes bytes);
  void launch(const Kernel& kernel);
  void start_round();

  Device& device_;
  Size size_;
  Bytes slot_bytes_ = 0;
  Buffer allocation_;
  Memory memory_{};
  Buffer fetched_;
  Round pending_;
};

}  // namespace lapilli::krylov
