#pragma once

#include <complex>
#include <filesystem>
#include <span>
#include <string>

#include "lapilli/block_matrix.hpp"
#include "lapilli/entry_request.hpp"

namespace lapilli {

/// A function of the distance r. The singular ones are 0 at r = 0.
///
///   laplace     1 / (4πr)
///   helmholtz   exp(ikr) / (4πr), for the wavenumber k, whose imaginary part is not negative
///   yukawa      exp(−r/ℓ) / (4πr), for the length ℓ
///   gaussian    exp(−r² / 2ℓ²)
///   matern      of the length ℓ, and nu = 0.5, 1.5 (the default) or 2.5
struct Kernel {
  std::string name;
  std::optional<double> length{};
  std::optional<std::complex<double>> wavenumber{};
  std::optional<double> nu{};
  /// In place of `length`, one for each axis of a gaussian or matern kernel.
  std::vector<double> lengths{};
};

/// Coordinates of the shape (n, d) or (n), in host or GPU memory.
using Points = TensorView<double>;

/// Fills `block`, which may have either layout, with the matrix's entries in those rows and
/// columns. The function runs on the calling thread, and may use the context.
template <Scalar T>
using HostEntries = std::function<void(std::span<const Index> rows, std::span<const Index> cols,
                                       MatrixView<T> block)>;

/// `values[k]` is in row `rows[k]` and column `cols[k]`, counting from 0. Values at the same
/// position are summed.
template <Scalar T>
struct SparseEntries {
  std::vector<Index> rows{};
  std::vector<Index> cols{};
  std::vector<T> values{};
};

template <Scalar T>
struct HMatrixOptions {
  /// The bound on the relative Frobenius error of the near blocks, and of the far blocks. It is
  /// under 1, and at least 1e-13, or in single precision 1e-6.
  ///
  /// The default is 1e-6. For a gaussian or matern kernel with a positive diagonal it is as small
  /// as solve() needs to give x to 1e-3, and InvalidArgument is thrown if T cannot reach that.
  std::optional<double> tol{};
  /// What to add to the diagonal: nothing, one number, or one for each entry.
  std::vector<T> diagonal{};
  /// For from_entries: whether the matrix equals its transpose, so that half of it is enough.
  bool symmetric = false;
  /// For from_entries: isolated entries to add, which sampling cannot find. For a symmetric matrix
  /// those of both triangles are listed.
  SparseEntries<T> plus{};
};

/// Counts of the blocks that are stored: for a symmetric matrix, those of one triangle.
struct BlockCensus {
  Index dense_blocks = 0;
  Index low_rank_blocks = 0;
  Index sum_of_ranks = 0;
  Index largest_rank = 0;
};

enum class Preconditioning : std::uint8_t {
  /// Whatever converges soonest: the inverses of the diagonal blocks, or a factorisation.
  automatic,
  block_diagonal,
  none,
};

namespace hmatrix {
class Factorization;
struct Hierarchy;
}  // namespace hmatrix

/// det A = sign × exp(value)
template <Scalar T>
struct LogDeterminant {
  double value;
  /// A bound on the errors of `value` and of a complex sign's angle, compression included.
  double error;
  T sign;
};

/// An approximate Cholesky or LU factorisation M of an H-matrix. Copies share its memory.
template <Scalar T>
class LAPILLI_API HFactorization {
 public:
  /// M⁻¹ b, for a vector or a matrix. The result is placed where b is.
  [[nodiscard]] Tensor<T> solve(const TensorView<T>& b) const;
  [[nodiscard]] std::int64_t nbytes() const noexcept;
  [[nodiscard]] double tol() const noexcept;
  [[nodiscard]] Index order() const noexcept;
  [[nodiscard]] bool is_cholesky() const noexcept;

  /// M⁻¹, for KrylovOptions::preconditioner.
  operator LinearOperator<T>() const;  // NOLINT(google-explicit-constructor)

 private:
  friend class HMatrix<T>;
  explicit HFactorization(std::shared_ptr<hmatrix::Factorization> inside)
      : inside_(std::move(inside)) {}

  std::shared_ptr<hmatrix::Factorization> inside_;
};

/// A matrix with a point for each row and column, whose blocks between distant points have low
/// rank. It is built on the context's devices, and keeps the caller's order of points. With a
/// communicator all ranks give the same arguments, and each builds and keeps its share.
///
/// The builders throw InvalidArgument, NonFinite for a point or an entry, and OutOfMemory.
template <Scalar T>
class LAPILLI_API HMatrix : public BlockMatrix<T> {
 public:
  using Options = HMatrixOptions<T>;

  static HMatrix from_kernel(Context& context, const Points& points, const Kernel& kernel,
                             const Options& options = {});
  /// Builds a matrix with a row for each target, and a column for each source.
  static HMatrix from_kernel(Context& context, const Points& targets, const Points& sources,
                             const Kernel& kernel, const Options& options = {});
  /// Up to 4096² entries, every one is checked. A larger matrix is checked on a sample, so its
  /// isolated odd entries belong in Options::plus.
  static HMatrix from_entries(Context& context, const HostEntries<T>& entries,
                              const Points& row_points, const Points& col_points,
                              const Options& options = {});
  /// Like the overload above, with the entries computed on GPUs: see <lapilli/kernel.cuh>. Throws
  /// DeviceError on the CPU.
  static HMatrix from_entries(Context& context, const DeviceEntries<T>& entries,
                              const Points& row_points, const Points& col_points,
                              const Options& options = {});
  /// Reads a saved matrix, on any devices and ranks. Throws FileError, also if the file holds
  /// another type.
  static HMatrix load(Context& context, const std::filesystem::path& path);

  // A matrix is never left empty by a move.
  HMatrix(const HMatrix&) = default;
  HMatrix& operator=(const HMatrix&) = default;
  ~HMatrix() = default;

  [[nodiscard]] double tol() const noexcept;
  [[nodiscard]] bool symmetric() const noexcept;
  [[nodiscard]] BlockCensus census() const noexcept;
  /// One line with the matrix's size, compression and ranks. The call is not collective.
  [[nodiscard]] std::string summary() const;

  /// Solves A x = b. A preconditioner in the options takes the place of `preconditioning`. With
  /// `automatic` it may take several attempts, and the result counts the iterations of all.
  [[nodiscard]] KrylovResult<T> solve(
      const TensorView<T>& b, const KrylovOptions<T>& options = {},
      Preconditioning preconditioning = Preconditioning::automatic) const;
  /// Factors by Cholesky if the matrix is positive definite, and otherwise by LU. Couplings below
  /// `tol`, relative to the diagonal blocks, are dropped. Without `tol` it returns the
  /// factorisation that the matrix keeps for solve(), logdet() and sample(). Throws Singular and
  /// OutOfMemory.
  [[nodiscard]] HFactorization<T> factor(std::optional<double> tol = {}) const;
  /// The same on every run. Throws Singular.
  [[nodiscard]] LogDeterminant<T> logdet() const;
  /// Normal vectors with mean 0 and this covariance, of the shape (n) or (n, count), on that GPU or
  /// by default on the host. Without a seed they differ each time. Throws NotPositiveDefinite.
  [[nodiscard]] Tensor<T> sample(std::optional<Index> count = {},
                                 std::optional<std::uint64_t> seed = {},
                                 std::optional<int> gpu = {}) const;

  /// The inverses of the diagonal blocks, unless `preconditioning` is `none`. If there are none,
  /// `block_diagonal` throws, and `automatic` returns nothing.
  [[nodiscard]] std::optional<BlockMatrix<T>> preconditioner(Preconditioning preconditioning) const;
  /// Frees those inverses and the factorisation, which the matrix keeps and counts in nbytes().
  void drop_preconditioner() const;

  /// save() and plot() write on rank 0, and the file appears whole or not at all. Both throw
  /// FileError.
  void save(const std::filesystem::path& path) const;
  /// Draws the blocks and their ranks as an SVG.
  void plot(const std::filesystem::path& path) const;

 private:
  friend struct hmatrix::Hierarchy;
  explicit HMatrix(hmatrix::Hierarchy hierarchy);

  std::shared_ptr<hmatrix::Hierarchy> hierarchy_;
};

/// The type of the H-matrix in a file. Throws FileError.
LAPILLI_API ElementType saved_type(const std::filesystem::path& path);

}  // namespace lapilli
