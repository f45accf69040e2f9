// The block Jacobi preconditioner M = diag(A₁₁⁻¹, A₂₂⁻¹, …), from the dense diagonal blocks.

#include "hmatrix/block_diagonal.hpp"

#include <map>
#include <utility>

#include "lapilli/linalg.hpp"
#include "runtime/context_lock.hpp"
#include "tensor/collectively.hpp"

namespace lapilli::hmatrix {
namespace {

using blocks::Leaf;

/// Inverts the leaves in place, in batches of equal order. It stops at a singular block, and
/// returns the number of rows that it has inverted.
template <Scalar T>
Index invert(Context& context, std::span<const Leaf> leaves) {
  Index rows = 0;
  std::map<Index, std::vector<T*>> by_order;
  for (const Leaf& leaf : leaves)
    by_order[leaf.rows.size()].push_back(reinterpret_cast<T*>(leaf.left.data));
  for (const auto& [n, blocks] : by_order) {
    std::vector<T> batch;
    batch.reserve(blocks.size() * n * n);
    for (const T* block : blocks) batch.insert(batch.end(), block, block + n * n);
    Tensor<T> inverses;
    try {
      // inv() reads the column-major blocks as transposes, so its results are column-major too.
      inverses = inv(context, tensor_view(batch.data(), {std::ssize(blocks), n, n}));
    } catch (const LinAlgError&) {
      break;
    }
    const T* inverse = inverses.data;
    for (T* block : blocks) std::copy_n(std::exchange(inverse, inverse + n * n), n * n, block);
    rows += n * std::ssize(blocks);
  }
  return rows;
}

void invert_diagonal_blocks(Hierarchy& matrix, Collective& ranks) {
  blocks::BlockOperator& whole = *matrix.blocks;
  blocks::Outline outline = whole.outline();
  outline.symmetric = false;
  const blocks::Precision precision = blocks::precision_of(outline.dtype);
  const Call call(whole.context(), whole.devices(), {});
  blocks::HostStorage holdings;
  Index rows = 0;
  std::vector<std::vector<blocks::Slab>> slabs;
  for (const blocks::Shard& shard : whole.shards()) {
    std::vector<Leaf> leaves;
    for (const blocks::Slab& slab : shard.slabs()) {
      if (!whole.orders()->cols.empty() || slab.precision() != precision ||
          !slab.leaf_shapes().front().is_on_diagonal())
        continue;
      std::byte* const entries = holdings.emplace_back(slab.read()).data();
      std::ranges::copy(blocks::leaves_at(slab.leaf_shapes(), entries, outline.element()),
                        std::back_inserter(leaves));
    }
    const Call::Pause pause(call);
    call.state().allocator = {};
    call.state().home = &shard.device();
    with_scalar(outline.dtype, [&]<Scalar T>(T) { rows += invert<T>(whole.context(), leaves); });
    slabs.emplace_back().emplace_back(shard.device(), outline, precision, std::move(leaves));
  }

  matrix.lacks_inverse = ranks.total(rows) != outline.rows || outline.rows != outline.cols;
  if (matrix.lacks_inverse) return;
  auto inverse = std::make_shared<blocks::BlockOperator>(whole.context(), call, ranks, outline,
                                                         std::move(slabs), whole.orders());
  ranks.agree();
  matrix.keep_inverse(std::move(inverse));
}

}  // namespace

std::shared_ptr<blocks::BlockOperator> block_diagonal_inverse(Hierarchy& matrix,
                                                              Preconditioning preconditioning) {
  const ContextLock lock(matrix.blocks->context());
  const bool insists = preconditioning == Preconditioning::block_diagonal;
  try {
    tensor::collectively(
        matrix.blocks->context(), "preconditioning an H-matrix", [&](Collective& ranks) {
          ranks.agree({{"the preconditioner", static_cast<Index>(preconditioning), true}});
          if (preconditioning == Preconditioning::none || matrix.inverse) return;
          if (!matrix.lacks_inverse) invert_diagonal_blocks(matrix, ranks);
          if (!insists || matrix.inverse) return;
          if (!matrix.blocks->orders()->cols.empty())
            throw InvalidArgument(
                "the matrix has no diagonal blocks, as its rows and columns have different points");
          throw Singular(
              "a diagonal block is singular, so there is no block-diagonal preconditioner");
        });
  } catch (const OutOfMemory&) {
    if (insists) throw;
  }
  return preconditioning == Preconditioning::none ? nullptr : matrix.inverse;
}

}  // namespace lapilli::hmatrix
