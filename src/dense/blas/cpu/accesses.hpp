#pragma once

// Declares the memory that an operation touches to the tests' ordering checker. An operation lists
// its operands in operands(), and one whose entries are not const counts as written.

#include <variant>

#include "dense/blas/ops/input_view.hpp"
#include "runtime/engine.hpp"

namespace lapilli::cpu {

class Accesses {
 public:
  explicit Accesses(Engine& engine) : engine_(engine) {}

  template <class... Operands>
  void operator()(const Operands&... operands) const {
    if (engine_.checks_accesses()) [[unlikely]]
      (add(operands), ...);
  }

 private:
  template <class X>
  void add(MatrixView<X> a) const {
    if (a.data != nullptr && a.rows > 0 && a.cols > 0)
      engine_.declare(region_of(a, {}), !std::is_const_v<X>);
  }

  template <class X>
  void add(MatrixBatch<X> a) const {
    for (Index i = 0; a.data != nullptr && i < a.count; ++i) add(a[i]);
  }

  /// A bare pointer has no extent, so its first entry stands for the array.
  template <class X>
  void add(X* array) const {
    add(col_major(array, 1, 1));
  }

  void add(const ops::Exponents& exponents) const { add(exponents.data); }

  template <class T>
  void add(const ops::Source<T>& a, Index rows, Index cols, Index count) const {
    for (Index k = 0; k < rows * cols * count; ++k)
      add(a.member(k / (rows * cols)) + k % rows * a.row_stride + k / rows % cols * a.col_stride);
  }

  template <class T>
  void add(const ops::InputView<T>& a) const {
    add(a.source, a.rows, a.cols, a.count);
  }

  template <class T>
  void add(const ops::Transfer<T>& transfer) const {
    add(transfer.source, transfer.target.rows, transfer.target.cols, transfer.target.count);
    add(transfer.target);
  }

  template <class... Ops>
  void add(const std::variant<Ops...>& op) const {
    std::visit([&](const auto& chosen) { add(chosen); }, op);
  }

  template <class Op>
    requires requires(const Op& op) { op.operands(); }
  void add(const Op& op) const {
    std::apply(*this, op.operands());
  }

  Engine& engine_;
};

}  // namespace lapilli::cpu
