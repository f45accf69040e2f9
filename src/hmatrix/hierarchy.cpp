#include "hmatrix/hierarchy.hpp"

#include <fmt/core.h>

#include "hmatrix/factor/factorization.hpp"

namespace lapilli::hmatrix {

void Hierarchy::keep_inverse(std::shared_ptr<blocks::BlockOperator> other) {
  if (inverse) blocks->count(inverse->bytes(), inverse->device_bytes(), -1);
  inverse = std::move(other);
  if (inverse) blocks->count(inverse->bytes(), inverse->device_bytes(), 1);
}

void Hierarchy::keep_factors(std::shared_ptr<Factorization> other) {
  keep_factors(std::move(other), factors_for_samples);
}

void Hierarchy::keep_factors(std::shared_ptr<Factorization> other,
                             std::shared_ptr<Factorization> for_samples) {
  const auto count = [&](int sign) {
    for (const auto& kept :
         {factors, factors_for_samples == factors ? nullptr : factors_for_samples}) {
      if (kept) blocks->count(kept->facts().bytes, std::array{kept->bytes_on_this_rank()}, sign);
    }
  };
  count(-1);
  factors = std::move(other);
  factors_for_samples = std::move(for_samples);
  count(1);
}

std::string summary_of(const blocks::Outline& outline, double tolerance, const BlockCensus& census,
                       Bytes size) {
  const auto [dtype, rows, cols, symmetric] = outline;
  const auto [dense, low_rank, sum_of_ranks, largest_rank] = census;
  const auto bytes = static_cast<double>(size);
  const double if_dense = static_cast<double>(rows * cols) * static_cast<double>(outline.element());
  std::string text = fmt::format("{} x {} of {}{}, tol {}: {}", rows, cols, name_of(dtype),
                                 symmetric ? ", symmetric" : "", tolerance, format_bytes(size));
  if (if_dense > 0)
    text +=
        fmt::format(", {:.{}f}% of dense", 100 * bytes / if_dense, 100 * bytes < if_dense ? 3 : 1);
  text += fmt::format("; {} dense and {} low-rank blocks", dense, low_rank);
  if (low_rank == 0) return text;
  return text + fmt::format(", mean rank {:.1f}, largest {}",
                            static_cast<double>(sum_of_ranks) / static_cast<double>(low_rank),
                            largest_rank);
}

}  // namespace lapilli::hmatrix
