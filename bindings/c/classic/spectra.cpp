#include <array>
#include <limits>

#include "classic/routines.hpp"
#include "dense/eig/host_eig.hpp"
#include "lapilli/cholesky.hpp"
#include "lapilli/in_place.hpp"
#include "tensor/common.hpp"
#include "tensor/eigenproblem.hpp"
#include "tensor/views.hpp"

namespace lapilli::classic {
namespace {

using namespace tensor;

template <Scalar T>
struct HostMatrix {
  HostMatrix(Index rows, Index cols)
      : entries(rows * cols), view(col_major(entries.data(), rows, cols)) {}
  HostMatrix(const HostMatrix&) = delete;
  HostMatrix& operator=(const HostMatrix&) = delete;
  ~HostMatrix() = default;

  std::vector<T> entries;
  MatrixView<T> view;
};

/// Fills `to`, which may be in GPU memory, with `entry(row, col)`.
template <Scalar T, class Entry>
void store(Context& context, MatrixView<T> to, const Entry& entry) {
  const HostMatrix<T> made(to.rows, to.cols);
  for (Index col = 0; col < to.cols; ++col) {
    for (Index row = 0; row < to.rows; ++row) made.view(row, col) = entry(row, col);
  }
  copy_matrix(context, to, made.view);
}

/// Stores eigenvectors as geev does. For a real matrix, the two columns of a conjugate pair hold
/// the real and imaginary parts of the pair's first vector.
template <Scalar T>
void store_vectors(Context& context, MatrixView<T> to, MatrixView<ComplexOf<T>> vectors,
                   std::span<const ComplexOf<T>> values) {
  if constexpr (is_complex<T>) {
    copy_matrix(context, to, vectors);
  } else {
    store(context, to, [&](Index row, Index col) {
      const ComplexOf<T> x = vectors(row, col);
      return values[col].imag() < 0 ? -x.imag() : x.real();
    });
  }
}

/// geev's real format marks a conjugate pair only by its eigenvalues. If their imaginary parts have
/// underflowed to zero, this sets them to ± the smallest subnormal number.
template <Scalar T>
void mark_conjugate_pairs(std::span<ComplexOf<T>> values, MatrixView<ComplexOf<T>> vectors) {
  for (Index col = 0; col + 1 < vectors.cols; ++col) {
    const std::span column(&vectors(0, col), vectors.rows);
    if (values[col].imag() == 0 &&
        std::ranges::any_of(column, [](auto x) { return x.imag() != 0; })) {
      values[col].imag(std::numeric_limits<T>::denorm_min());
      values[col + 1] = std::conj(values[col]);
    }
  }
}

template <Scalar T>
void find_right_vectors(Context& context, MatrixView<T> a, std::span<ComplexOf<T>> values,
                        MatrixView<T> right) {
  if (right.cols == 0) return eigvals(context, a, values);
  if constexpr (is_complex<T>) {
    eig(context, a, values, right);
  } else {
    const HostMatrix<ComplexOf<T>> vectors(a.rows, a.cols);
    eig(context, a, values, vectors.view);
    mark_conjugate_pairs<T>(values, vectors.view);
    store_vectors<T>(context, right, vectors.view, values);
  }
}

template <Scalar T>
void find_both_vectors(Context& context, MatrixView<T> a, std::span<ComplexOf<T>> values,
                       MatrixView<T> left, MatrixView<T> right) {
  const Index n = a.rows;
  const HostMatrix<T> copy(n, n);
  const HostMatrix<ComplexOf<T>> found_left(n, n);
  const HostMatrix<ComplexOf<T>> found_right(n, right.cols);
  copy_matrix(context, copy.view, a);
  if (const auto bad = std::ranges::find_if_not(copy.entries, is_finite<T>);
      bad != copy.entries.end()) {
    const Index at = bad - copy.entries.begin();
    throw NonFinite(non_finite_message(kMatrix, at % n, at / n));
  }
  if (!eig_on_host<T>(copy.view, values.data(), found_left.view, found_right.view)) {
    throw NoConvergence("the iteration did not converge");
  }
  if (!std::ranges::all_of(values, is_finite<ComplexOf<T>>)) {
    throw NonFinite(overflow_message(dtype_of<T>));
  }
  store_vectors<T>(context, left, found_left.view, values);
  store_vectors<T>(context, right, found_right.view, values);
}

/// Replaces `b` with its Cholesky factor, as hegvd does first, and returns the problem that is
/// left.
template <Scalar T>
Eigenproblem<T> factor_pencil(Context& context, Index itype, MatrixView<const T> a, MatrixView<T> b,
                              const EighOptions& options, bool vectors) {
  try {
    cholesky(context, b, {options.triangle});
  } catch (const NotPositiveDefinite& failure) {
    const Index pivot = failure.info().value_or(0);
    throw NotPositiveDefinite(indefinite_message(pivot, kSecondMatrix), b.rows + pivot);
  }
  return {tensor_view(a),
          tensor_view(b),
          options,
          vectors,
          {static_cast<dense::PencilType>(itype), true}};
}

}  // namespace

template <Scalar T>
void Spectra<T>::heevd(Context& context, bool vectors, Triangle triangle, MatrixView<T> a,
                       std::span<RealOf<T>> values) {
  if (vectors) return eigh(context, a, values, triangle);
  heevx(context, a, {triangle}, values, {});
}

template <Scalar T>
Index Spectra<T>::heevx(Context& context, MatrixView<const T> a, const EighOptions& options,
                        std::span<RealOf<T>> values, MatrixView<T> vectors) {
  require_apart(std::array{CheckedView(values, kValues), CheckedView(a, kMatrix)});
  if (!options.interval)
    require_apart(std::array{CheckedView(vectors, kVectors), CheckedView(a, kMatrix)});
  return Eigenproblem<T>{tensor_view(a), {}, options, vectors.rows > 0}.solve_into(context, values,
                                                                                   vectors);
}

template <Scalar T>
void Spectra<T>::hegvd(Context& context, Index itype, bool vectors, Triangle triangle,
                       MatrixView<T> a, MatrixView<T> b, std::span<RealOf<T>> values) {
  require_apart(std::array{CheckedView(values, kValues), CheckedView(a, kMatrix),
                           CheckedView(b, kSecondMatrix)});
  factor_pencil<T>(context, itype, a, b, {triangle}, vectors).solve_into(context, values, a);
}

template <Scalar T>
Index Spectra<T>::hegvx(Context& context, Index itype, MatrixView<const T> a, MatrixView<T> b,
                        const EighOptions& options, std::span<RealOf<T>> values,
                        MatrixView<T> vectors) {
  // With an interval, the caller's array may have fewer columns than this view of it.
  const MatrixView<T> certain = options.interval ? MatrixView<T>{} : vectors;
  require_apart(std::array{CheckedView(values, kValues), CheckedView(certain, kVectors),
                           CheckedView(a, kMatrix), CheckedView(b, kSecondMatrix)});
  return factor_pencil(context, itype, a, b, options, vectors.rows > 0)
      .solve_into(context, values, vectors);
}

template <Scalar T>
void Spectra<T>::geev(Context& context, MatrixView<T> a, std::span<T> values,
                      std::span<T> imaginary_parts, MatrixView<T> left, MatrixView<T> right) {
  const Index n = a.rows;
  if (n == 0) return;
  require_apart(std::array{CheckedView(a, kMatrix), CheckedView(values, kValues),
                           CheckedView(imaginary_parts, "the list of imaginary parts"),
                           CheckedView(left, "the matrix of left vectors"),
                           CheckedView(right, kVectors)});
  std::vector<ComplexOf<T>> found(n);
  if (left.cols > 0) {
    find_both_vectors<T>(context, a, found, left, right);
  } else {
    find_right_vectors<T>(context, a, found, right);
  }
  const auto store_list = [&](std::span<T> to, const auto& part) {
    store(context, col_major(to.data(), n, 1), [&](Index row, Index) { return part(found[row]); });
  };
  if constexpr (is_complex<T>) {
    store_list(values, std::identity{});
  } else {
    store_list(values, [](ComplexOf<T> x) { return x.real(); });
    store_list(imaginary_parts, [](ComplexOf<T> x) { return x.imag(); });
  }
}

template <Scalar T>
void Spectra<T>::gesvd(Context& context, MatrixView<T> a, std::span<RealOf<T>> values,
                       SingularVectors<T> u, SingularVectors<T> vh) {
  const Index k = std::ssize(values);
  if (k == 0) return;
  const CheckedView matrix(a, kMatrix);
  const auto is_given = [](MatrixView<T> to) { return to.rows > 0 && to.cols > 0; };
  if (!is_given(u.to) && !is_given(vh.to) && !u.replace_matrix && !vh.replace_matrix) {
    const Invocation call = into(context, {{values, kValues}}, {matrix});
    svdvals(call, tensor_view(a));
    return;
  }
  std::optional<TempMatrix<T>> spare_u;
  std::optional<TempMatrix<T>> spare_vh;
  if (!is_given(u.to)) u.to = spare_u.emplace(context, matrix, a.rows, k).view;
  if (!is_given(vh.to)) vh.to = spare_vh.emplace(context, matrix, k, a.cols).view;
  const Invocation call = into(context, {{u.to, "U"}, {values, kValues}, {vh.to, "Vh"}}, {matrix});
  svd(call, tensor_view(a), {.full_matrices = u.to.cols > k || vh.to.rows > k});
  for (const auto& [from, replace_matrix] : {u, vh}) {
    if (replace_matrix) copy_matrix(context, a.block(0, 0, from.rows, from.cols), from);
  }
}

template struct Spectra<float>;
template struct Spectra<double>;
template struct Spectra<Complex64>;
template struct Spectra<Complex128>;

}  // namespace lapilli::classic
