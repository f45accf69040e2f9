#pragma once

// Entrywise operations that convert the reductions' arrays between formats.

#include <variant>

#include "dense/blas/distribution.hpp"
#include "dense/blas/ops/exponents.hpp"
#include "dense/blas/ops/reductions.hpp"
#include "dense/eigh/ops/band.hpp"
#include "dense/svd/ops/band.hpp"

namespace lapilli::ops {

/// [V₀ W₀ V₁ W₁ ...] becomes [W₀ V₀ W₁ V₁ ...], each of them kBand columns.
template <Scalar T>
struct SwapPairs {
  MatrixBatch<T> target;
  MatrixBatch<const T> source;

  [[nodiscard]] auto operands() const { return std::tie(target, source); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) = at(source, member, row, col ^ kBand);
  }
};

/// The factor F for which W = X - [P V] F. Here P = [V₀ W₀ V₁ W₁ ...] holds the delayed updates, X
/// is A U without them, and `overlaps` is [P V X]ᴴ U. F has Pᴴ U with its pairs swapped, and then
/// half of Uᴴ X as it is with the updates. A team makes each entry of that.
template <Scalar T>
struct FindCorrection {
  MatrixBatch<T> factor;
  MatrixBatch<const T> overlaps;

  [[nodiscard]] auto operands() const { return std::tie(factor, overlaps); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const {
    return reduction_needs<Number<T>>(Index{kBand} * kBand, factor.rows);
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const int delayed = static_cast<int>(factor.rows) - kBand;
    const Index i = item % kBand;
    const Index j = item / kBand;
    Number<T> sum{};
    team.each(0, delayed, [&](int k) {
      const Number<T> swapped = at(overlaps, 0, k ^ kBand, j);
      if (k % kBand == i) at(factor, 0, k, j) = swapped;
      sum += conj(at(overlaps, 0, k, i)) * swapped;
    });
    sum = team.combine(sum, [](Number<T> p, Number<T> q) { return p + q; });
    if (team.is_leader())
      at(factor, 0, delayed + i, j) =
          (conj(at(overlaps, 0, factor.rows + j, i)) - sum) / Real<T>{2};
  }
};

/// Sets `target` to Aᴴ B plus the sum of the members of `terms`.
template <Scalar T>
struct SumProducts {
  static constexpr Index kTerms = 32;

  MatrixBatch<T> target;
  MatrixBatch<const T> terms;
  MatrixBatch<const T> a;
  MatrixBatch<const T> b;

  [[nodiscard]] auto operands() const { return std::tie(target, terms, a, b); }

  LAPILLI_PORTABLE void operator()(Index /*member*/, Index row, Index col) const {
    Number<T> sum{};
    LAPILLI_UNROLL
    for (Index i = 0; i < a.rows; ++i) sum += conj(at(a, 0, i, row)) * at(b, 0, i, col);
    LAPILLI_UNROLL_ALL
    for (Index i = 0; i < kTerms; ++i) sum += at(terms, i, row, col);
    at(target, 0, row, col) = sum;
  }
};

/// Gathers the block-cyclic rows from `first` on into order. `parts` has a member for each device.
template <Scalar T>
struct CollectRows {
  MatrixBatch<T> target;
  MatrixBatch<const T> parts;
  Distribution distribution;
  Index first;

  [[nodiscard]] auto operands() const { return std::tie(target, parts); }

  LAPILLI_PORTABLE void operator()(Index /*member*/, Index row, Index col) const {
    const int owner = distribution.owner(first + row);
    at(target, 0, row, col) = at(parts, owner, distribution.before(owner, first + row), col);
  }
};

/// The inverse of CollectRows for one device: its rows from `first` on.
template <Scalar T>
struct SelectRows {
  MatrixBatch<T> own;
  MatrixBatch<const T> target;
  Distribution distribution;
  Index first;
  int device;

  [[nodiscard]] auto operands() const { return std::tie(own, target); }

  LAPILLI_PORTABLE void operator()(Index /*member*/, Index row, Index col) const {
    if (distribution.owner(first + row) != device) return;
    const Index place =
        distribution.before(device, first + row) - distribution.before(device, first);
    at(own, 0, place, col) = at(target, 0, row, col);
  }
};

/// Copies the band of `columns`, whose first entry is on the diagonal, into band storage.
template <Scalar T>
struct ExtractBand {
  MatrixBatch<T> target;
  MatrixBatch<const T> columns;

  [[nodiscard]] auto operands() const { return std::tie(target, columns); }

  LAPILLI_PORTABLE void operator()(Index /*member*/, Index row, Index col) const {
    const bool inside = row <= kBand && row + col < columns.rows;
    const Number<T> entry = inside ? at(columns, 0, row + col, col) : Number<T>{};
    at(target, 0, row, col) = row == 0 ? Number<T>(re(entry)) : entry;
  }
};

/// Copies the diagonal and the subdiagonal, padded with a zero, out of band storage.
template <Scalar T>
struct ExtractDiagonals {
  MatrixBatch<Real<T>> target;
  MatrixBatch<const T> band;

  [[nodiscard]] auto operands() const { return std::tie(target, band); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    target(member, row, col) = row + col < target.rows ? re(at(band, member, col, row)) : 0;
  }
};

/// Writes the diagonal and subdiagonal into a matrix's columns from `first` on, with zeros above.
template <Scalar T>
struct InsertDiagonals {
  MatrixBatch<T> target;
  MatrixBatch<const Real<T>> diagonals;
  Index first;

  [[nodiscard]] auto operands() const { return std::tie(target, diagonals); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    const Index depth = row - first - col;
    if (depth > 1) return;
    at(target, member, row, col) = Number<T>(depth < 0 ? 0 : diagonals(member, first + col, depth));
  }
};

template <Scalar T>
struct FromReals {
  MatrixBatch<T> target;
  MatrixBatch<const Real<T>> source;

  [[nodiscard]] auto operands() const { return std::tie(target, source); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) = Number<T>(source(member, row, col));
  }
};

/// Writes each complex entry as the real block (re, -im; im, re).
template <Scalar T>
struct ExpandToReals {
  MatrixBatch<Real<T>> target;
  MatrixBatch<const T> source;
  bool conjugate;

  [[nodiscard]] auto operands() const { return std::tie(target, source); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    const Number<T> x = conj_if(conjugate, at(source, member, row / 2, col / 2));
    target(member, row, col) = row % 2 == col % 2 ? re(x) : row % 2 == 1 ? im(x) : -im(x);
  }
};

/// Reverses the order of both the rows and the columns, in place.
template <Scalar T>
struct Reverse {
  MatrixBatch<T> target;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (2 * (row + col * target.rows) + 1 >= target.rows * target.cols) return;
    interchange(at(target, member, row, col),
                at(target, member, target.rows - 1 - row, target.cols - 1 - col));
  }
};

/// Gives the tridiagonal T the off-diagonal of S T S, where S = diag(1, `signs`).
template <Scalar T>
struct AdoptSigns {
  MatrixBatch<Real<T>> target;
  MatrixBatch<const T> signs;

  [[nodiscard]] auto operands() const { return std::tie(target, signs); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    const auto negative = [&](Index i) { return i >= 0 && re(at(signs, member, i)) < 0; };
    if (negative(row - 1) != negative(row)) target(member, row) = -target(member, row);
  }
};

/// Reports the first of the ascending eigenvalues, times 2^(`first` + `second`), above each end.
template <class R>
struct LocateInterval {
  MatrixBatch<const R> target;
  R ends[2];
  Exponents first;
  Exponents second;
  StatusFlag* flags;

  [[nodiscard]] auto operands() const { return std::tie(target, first, second); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    const auto value = [&](Index i) {
      return std::ldexp(std::ldexp(target(member, i), first.at(0, 0, 0)), second.at(0, 0, 0));
    };
    for (int end = 0; end < 2; ++end) {
      if (value(row) > ends[end] && (row == 0 || value(row - 1) <= ends[end]))
        report(flags + end, row);
    }
  }
};

/// A back end calls `op(member, row, col)` for each entry of `op.target`, in any order. An
/// operation with `needs()` runs in teams.
template <Scalar T>
using ArrangeOp =
    std::variant<SwapPairs<T>, FindCorrection<T>, SumProducts<T>, CollectRows<T>, SelectRows<T>,
                 ExtractBand<T>, ExtractTriangularBand<T>, ExtractDiagonals<T>, InsertDiagonals<T>,
                 FromReals<T>, ExpandToReals<T>, Reverse<T>, AdoptSigns<T>,
                 LocateInterval<Real<T>>>;

}  // namespace lapilli::ops
