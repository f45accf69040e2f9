#pragma once

#include <optional>
#include <vector>

#include "dense/eigh/driver.hpp"
#include "dense/eigh/pencil.hpp"
#include "tensor/operands.hpp"

namespace lapilli::tensor {

/// What the second argument of a generalized eigenproblem is.
struct SecondMatrix {
  dense::PencilType type = dense::PencilType::usual;
  /// Whether it is B's Cholesky factor, in place of B.
  bool is_factor = false;
};

/// A call that reduces Hermitian matrices to tridiagonal form, and its results. A routine with two
/// arguments is a generalized eigenproblem.
template <Scalar T>
class HermitianCall {
 public:
  /// Allocates the results, in the order in which they are declared below.
  HermitianCall(Routine& routine, Triangle triangle, dense::HermitianTask task,
                SecondMatrix second = {});

  /// Runs the fastest method that fits in memory: each member on one device, in one stage or two,
  /// or else one member after another across all the devices.
  void run();

  /// The eigenvalues, or the two diagonals.
  std::vector<Output<Real<T>>> reals;
  std::optional<Output<T>> taus;
  std::optional<Output<T>> matrix;
  /// After run() with an interval, the indices of its eigenvalues. Only those columns of `matrix`
  /// are set.
  mutable Range selected{};

 private:
  void run_in_chunks(bool save_memory);
  void work_on(Chunk& chunk, bool save_memory) const;
  [[nodiscard]] bool uses_fast_math(const Device& device) const;
  [[nodiscard]] ops::Reading lower_triangle() const;
  [[nodiscard]] dense::Pencil<T> factor_second(Chunk& chunk, bool& extreme) const;
  void spread() const;
  void diagonalize_small(Chunk& chunk) const;
  void pack_small(Chunk& chunk, MatrixBatch<T> a) const;
  void spread_standard() const;
  template <class X>
  void store_list(Chunk& chunk, const Output<X>& to, MatrixBatch<X> list, Storing storing) const;
  void store_lists(Chunk& chunk, MatrixBatch<Real<T>> found, MatrixBatch<T> found_taus) const;
  void store_columns(Chunk& chunk, Range cols, MatrixBatch<T> from) const;

  Routine& routine_;
  Input<T> input_;
  std::optional<Input<T>> b_;
  SecondMatrix second_;
  Index n_;
  Triangle triangle_;
  dense::HermitianTask task_;
  /// LAPACK's upper hetrd is the lower one of the matrix with its rows and columns reversed.
  bool reversed_;
};

}  // namespace lapilli::tensor
