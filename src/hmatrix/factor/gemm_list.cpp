#include "hmatrix/factor/gemm_list.hpp"

namespace lapilli::hmatrix {
namespace {

std::int32_t to_int32(Index number) { return static_cast<std::int32_t>(number); }

template <Scalar W>
GemmOperand operand_of(const GemmView<W>& x) {
  return {x.view.data, to_int32(x.view.ld), x.view.layout == Layout::row_major, x.conjugated};
}

}  // namespace

template <Scalar W>
Index GemmList<W>::add_target(MatrixView<W> c) {
  targets_.push_back({c.data, to_int32(c.rows), to_int32(c.cols), to_int32(c.ld), 0, 0});
  return std::ssize(targets_) - 1;
}

template <Scalar W>
void GemmList<W>::add_term(Index target, Index row, Index col, const GemmView<W>& a,
                           const GemmView<W>& b) {
  if (a.view.rows == 0 || a.view.cols == 0 || b.view.cols == 0) return;
  terms_.emplace_back(to_int32(target), GemmTerm{operand_of(a), operand_of(b), to_int32(row),
                                                 to_int32(col), to_int32(a.view.rows),
                                                 to_int32(b.view.cols), to_int32(a.view.cols)});
  ++targets_[target].end_term;
}

/// The four warps of a thread block get two rows and two columns of tiles, whose operands they
/// share in the cache.
template <Scalar W>
void GemmList<W>::cut_into_tiles() {
  for (std::int32_t number = 0; number < std::ssize(finished_targets_); ++number) {
    const Index rows = ceil_div(finished_targets_[number].rows, GemmTile::kEdge);
    const Index cols = ceil_div(finished_targets_[number].cols, GemmTile::kEdge);
    for (Index left = 0; left < cols; left += 2) {
      for (Index row = 0; row < rows; ++row) {
        for (Index col = left; col < std::min(left + 2, cols); ++col)
          tiles_.push_back(
              {number, static_cast<std::uint16_t>(row), static_cast<std::uint16_t>(col)});
      }
    }
  }
}

template <Scalar W>
GroupedGemm GemmList<W>::finish(Executor& executor, double alpha, bool adds) {
  std::int32_t count = 0;
  for (GemmTarget& target : targets_) {
    target.first_term = count;
    count += std::exchange(target.end_term, target.first_term);
  }
  sorted_terms_.resize(count);
  for (const auto& [target, term] : terms_) sorted_terms_[targets_[target].end_term++] = term;
  std::erase_if(targets_, [&](const GemmTarget& target) {
    return target.rows == 0 || target.cols == 0 || (adds && target.first_term == target.end_term);
  });
  finished_targets_.swap(targets_);
  targets_.clear();
  terms_.clear();
  tiles_.clear();
  if (!executor.device().place().on_host()) cut_into_tiles();
  return {executor.share(finished_targets_, copies_[0]),
          executor.share(sorted_terms_, copies_[1]).data(), executor.share(tiles_, copies_[2]),
          alpha, adds};
}

template class GemmList<double>;
template class GemmList<Complex128>;

}  // namespace lapilli::hmatrix
