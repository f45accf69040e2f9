#include "lapilli/hmatrix.hpp"

#include <utility>

#include "hmatrix/block_diagonal.hpp"
#include "hmatrix/builders.hpp"
#include "hmatrix/factoring.hpp"
#include "hmatrix/io/block_picture.hpp"
#include "hmatrix/io/lph.hpp"
#include "hmatrix/log_determinant.hpp"
#include "hmatrix/sampling.hpp"
#include "hmatrix/solve.hpp"
#include "io/output_file.hpp"
#include "runtime/context_lock.hpp"
#include "tensor/collectively.hpp"
#include "tensor/vectors.hpp"

namespace lapilli {
namespace {

using namespace tensor;
using hmatrix::Hierarchy;

std::string summary_of(const Hierarchy& matrix) {
  return hmatrix::summary_of(matrix.blocks->outline(), matrix.tolerance, matrix.census,
                             matrix.blocks->bytes());
}

void plot_of(const Hierarchy& matrix, const std::filesystem::path& path) {
  collectively(matrix.blocks->context(), "plotting an H-matrix", [&](Collective& ranks) {
    ranks.agree({{"which matrix to plot", matrix.blocks->serial(), true}});
    std::optional<io::OutputFile> output;
    if (ranks.rank() == 0) output.emplace(path);
    std::vector<std::byte> own;
    for (const blocks::Shard& shard : matrix.blocks->shards()) {
      for (const blocks::Slab& slab : shard.slabs())
        std::ranges::copy(std::as_bytes(std::span(slab.leaf_shapes())), std::back_inserter(own));
    }
    std::vector<blocks::LeafShape> leaves;
    for (int rank = 0; rank < ranks.ranks(); ++rank) {
      const std::vector<std::byte> bytes = ranks.collect(own, rank);
      const auto* const first = reinterpret_cast<const blocks::LeafShape*>(bytes.data());
      std::copy_n(first, std::ssize(bytes) / size_of<blocks::LeafShape>,
                  std::back_inserter(leaves));
    }
    if (!output) return;
    const std::string svg =
        io::picture_of(matrix.blocks->outline(), std::move(leaves), summary_of(matrix));
    output->file().write(0, std::as_bytes(std::span(svg)));
    output->commit();
  });
}

}  // namespace

ElementType saved_type(const std::filesystem::path& path) {
  return with_scalar(io::dtype_of_lph(path), []<Scalar T>(T) { return tensor::kElementType<T>; });
}

template <Scalar T>
HMatrix<T>::HMatrix(Hierarchy hierarchy)
    : BlockMatrix<T>(hierarchy.blocks),
      hierarchy_(std::make_shared<Hierarchy>(std::move(hierarchy))) {}

template <Scalar T>
HMatrix<T> HMatrix<T>::from_kernel(Context& context, const Points& points, const Kernel& kernel,
                                   const Options& options) {
  return HMatrix(hmatrix::build_hmatrix(context, kernel, points, nullptr, options));
}

template <Scalar T>
HMatrix<T> HMatrix<T>::from_kernel(Context& context, const Points& targets, const Points& sources,
                                   const Kernel& kernel, const Options& options) {
  return HMatrix(hmatrix::build_hmatrix(context, kernel, targets, &sources, options));
}

template <Scalar T>
HMatrix<T> HMatrix<T>::from_entries(Context& context, const HostEntries<T>& entries,
                                    const Points& row_points, const Points& col_points,
                                    const Options& options) {
  return HMatrix(hmatrix::build_hmatrix(context, entries, row_points, &col_points, options));
}

template <Scalar T>
HMatrix<T> HMatrix<T>::from_entries(Context& context, const DeviceEntries<T>& entries,
                                    const Points& row_points, const Points& col_points,
                                    const Options& options) {
  return HMatrix(hmatrix::build_hmatrix(context, entries, row_points, &col_points, options));
}

template <Scalar T>
HMatrix<T> HMatrix<T>::load(Context& context, const std::filesystem::path& path) {
  Hierarchy hierarchy{};
  collectively(context, "loading an H-matrix", [&](Collective& ranks) {
    hierarchy = io::load_lph(context, ranks, path, dtype_of<T>);
  });
  return HMatrix(std::move(hierarchy));
}

template <Scalar T>
double HMatrix<T>::tol() const noexcept {
  return hierarchy_->tolerance;
}

template <Scalar T>
bool HMatrix<T>::symmetric() const noexcept {
  return hierarchy_->blocks->outline().symmetric;
}

template <Scalar T>
BlockCensus HMatrix<T>::census() const noexcept {
  return hierarchy_->census;
}

template <Scalar T>
std::string HMatrix<T>::summary() const {
  return summary_of(*hierarchy_);
}

template <Scalar T>
std::optional<BlockMatrix<T>> HMatrix<T>::preconditioner(Preconditioning preconditioning) const {
  auto inverse = hmatrix::block_diagonal_inverse(*hierarchy_, preconditioning);
  return inverse ? std::optional(BlockMatrix<T>(std::move(inverse))) : std::nullopt;
}

template <Scalar T>
void HMatrix<T>::drop_preconditioner() const {
  const ContextLock lock(hierarchy_->blocks->context());
  hierarchy_->keep_inverse(nullptr);
  hierarchy_->drop_factors();
}

template <Scalar T>
KrylovResult<T> HMatrix<T>::solve(const TensorView<T>& b, const KrylovOptions<T>& options,
                                  Preconditioning preconditioning) const {
  return hmatrix::solve(*this, b, options, preconditioning);
}

template <Scalar T>
HFactorization<T> HMatrix<T>::factor(std::optional<double> tol) const {
  return HFactorization<T>(hmatrix::factor(*hierarchy_, tol));
}

template <Scalar T>
LogDeterminant<T> HMatrix<T>::logdet() const {
  const auto [value, error, sign] = hmatrix::log_determinant<T>(*hierarchy_);
  if constexpr (is_complex<T>) {
    return {value, error, static_cast<T>(sign)};
  } else {
    return {value, error, static_cast<T>(sign.real())};
  }
}

template <Scalar T>
Tensor<T> HMatrix<T>::sample(std::optional<Index> count, std::optional<std::uint64_t> seed,
                             std::optional<int> gpu) const {
  return hmatrix::sample<T>(*hierarchy_, count, seed, gpu);
}

template <Scalar T>
void HMatrix<T>::save(const std::filesystem::path& path) const {
  blocks::BlockOperator& matrix = *hierarchy_->blocks;
  collectively(matrix.context(), "saving an H-matrix", [&](Collective& ranks) {
    ranks.agree({{"which matrix to save", matrix.serial(), true}});
    io::save_lph(*hierarchy_, Call(matrix.context(), matrix.devices(), {}), ranks, path);
  });
}

template <Scalar T>
void HMatrix<T>::plot(const std::filesystem::path& path) const {
  plot_of(*hierarchy_, path);
}

template <Scalar T>
Tensor<T> HFactorization<T>::solve(const TensorView<T>& b) const {
  return hmatrix::solve_with(inside_, b);
}

template <Scalar T>
std::int64_t HFactorization<T>::nbytes() const noexcept {
  return inside_->facts().bytes;
}

template <Scalar T>
double HFactorization<T>::tol() const noexcept {
  return inside_->facts().tolerance;
}

template <Scalar T>
Index HFactorization<T>::order() const noexcept {
  return inside_->order();
}

template <Scalar T>
bool HFactorization<T>::is_cholesky() const noexcept {
  return inside_->facts().is_cholesky != 0;
}

template <Scalar T>
HFactorization<T>::operator LinearOperator<T>() const {
  return hmatrix::inverse_operator<T>(inside_);
}

template class HFactorization<float>;
template class HFactorization<double>;
template class HFactorization<Complex64>;
template class HFactorization<Complex128>;
template class HMatrix<float>;
template class HMatrix<double>;
template class HMatrix<Complex64>;
template class HMatrix<Complex128>;

}  // namespace lapilli
