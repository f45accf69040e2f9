#pragma once

#include <exception>
#include <variant>

#include "blocks/block_operator.hpp"
#include "hmatrix/factor/levels.hpp"
#include "hmatrix/factor/rank_parts.hpp"
#include "lapilli/error.hpp"

namespace lapilli::hmatrix {

/// Implements HFactorization. The factors of each rank's part are on its first device.
class Factorization {
 public:
  /// A factorisation, or why there is none. All ranks have the same kind of failure, and may go on.
  struct Outcome {
    std::shared_ptr<Factorization> factors;
    std::exception_ptr failure;

    /// Throws the failure.
    [[nodiscard]] std::shared_ptr<Factorization> value() const;
    /// The failure, if it is a lack of memory.
    [[nodiscard]] std::optional<OutOfMemory> shortage() const;
  };

  /// Factors a square matrix by Cholesky if `tries_cholesky` and that succeeds, and otherwise by
  /// LU, at the first of the tolerances that works. Must run inside a collective call, with no Call
  /// open.
  static Outcome of(blocks::BlockOperator& matrix, Collective& ranks,
                    const std::vector<double>& tolerances, bool tries_cholesky,
                    Extent extent = Extent::whole);

  /// What all ranks know.
  struct Facts {
    double tolerance;
    /// Valid only if the factors are of the whole matrix.
    Determinant determinant;
    Bytes bytes;
    /// The number of levels below the dense one, and 1 for Cholesky or 0 for LU.
    Index levels;
    Index is_cholesky;
  };

  [[nodiscard]] const Facts& facts() const { return facts_; }
  [[nodiscard]] Extent extent() const { return extent_; }
  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] Bytes bytes_on_this_rank() const { return own_bytes_; }
  [[nodiscard]] Index order() const { return std::ssize(orders_->rows); }

  /// Applies an inverse again and again, and keeps its workspace in between.
  class Solver {
   public:
    Solver(std::shared_ptr<Factorization> factors, Inverse inverse)
        : factors_(std::move(factors)), inverse_(inverse) {}

    /// Y = M⁻¹ X, or the other inverse, in the caller's order. The vectors may be anywhere, and
    /// must be complex if the matrix is. Must run inside a collective call. Throws NonFinite.
    template <Scalar B>
    void apply(const Call& call, Collective& ranks, const Strided& x, const Strided& y);

   private:
    template <Scalar W>
    void apply_on_device(Executor& executor, const Levels<W>& levels, Dtype dtype, const Strided& x,
                         const Strided& y);

    std::shared_ptr<Factorization> factors_;
    Inverse inverse_;
    /// The number of vectors that the sweep was planned for.
    Index columns_ = 0;
    std::variant<std::monostate, Sweep<double>, Sweep<Complex128>> sweep_;
  };

  Factorization(blocks::BlockOperator& matrix, Extent extent, Range part);

 private:
  /// Factors this rank's part, and returns the failure of any rank.
  std::exception_ptr try_to_build(Collective& ranks, std::span<const PackedSlab> slabs,
                                  const blocks::Outline& outline, const Nodes& nodes,
                                  bool tries_cholesky);
  template <Scalar W>
  void build(std::span<const PackedSlab> slabs, const blocks::Outline& outline, const Nodes& nodes,
             Mirror mirror);

  /// The context owns the device, and so comes before the device's memory.
  Context context_;
  Device* device_;
  std::shared_ptr<const blocks::Orders> orders_;
  Extent extent_;
  /// The rows and columns that this rank factors, in the order of the cluster tree.
  Range part_;
  Facts facts_{};
  Bytes own_bytes_ = 0;
  std::variant<std::monostate, Levels<double>, Levels<Complex128>> levels_;
  /// The orders of the rows and the columns, as the device reads them.
  std::array<const std::int32_t*, 2> shared_orders_{};
  std::array<Scratch, 2> order_copies_;
};

/// Implements HFactorization::solve. The call is collective.
template <Scalar B>
Tensor<B> solve_with(const std::shared_ptr<Factorization>& factors, const TensorView<B>& b);

/// The inverse as an operator for the Krylov methods.
template <Scalar B>
LinearOperator<B> inverse_operator(const std::shared_ptr<Factorization>& factors,
                                   Inverse inverse = Inverse::whole);

}  // namespace lapilli::hmatrix
