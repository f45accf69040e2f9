#include "hmatrix/factor/factorization.hpp"

#include <fmt/core.h>

#include <bit>

#include "core/host.hpp"
#include "core/thread_pool.hpp"
#include "runtime/cpu/cpu_engine.hpp"
#include "runtime/gpu.hpp"
#include "tensor/collectively.hpp"
#include "tensor/common.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr std::string_view kSolvingWithFactors = "solving with a factorisation";

/// Runs `work` on rank 0, and gives all ranks its failure if that is one that a solver can get
/// round. An exception would end the collective call.
std::exception_ptr try_on_first_rank(Collective& ranks, const std::function<void()>& work) {
  std::exception_ptr failure;
  try {
    if (ranks.rank() == 0) work();
  } catch (const OutOfMemory&) {
    failure = std::current_exception();
  } catch (const LinAlgError&) {
    failure = std::current_exception();
  }
  return ranks.share_failure(failure);
}

/// Lists the slabs of all ranks on rank 0, where `storage` gets those of the others.
std::vector<PackedSlab> collect_slabs(const blocks::BlockOperator& matrix, Collective& ranks,
                                      blocks::HostStorage& storage) {
  std::vector<PackedSlab> own;
  for (const blocks::Shard& shard : matrix.shards()) {
    for (const blocks::Slab& slab : shard.slabs())
      own.push_back({slab.leaf_shapes(), slab.precision(), slab.packed(), slab.entry_bytes(),
                     shard.device().place()});
  }
  const std::vector<Index> counts = ranks.gather(std::array{std::ssize(own)});
  std::vector<PackedSlab> all = own;
  for (int rank = 1; rank < ranks.ranks(); ++rank) {
    for (Index i = 0; i < counts[rank]; ++i) {
      const PackedSlab sent = rank == ranks.rank() ? own[i] : PackedSlab{};
      std::vector<std::byte> entries(sent.bytes);
      if (sent.bytes > 0) {
        make_cpu_engine()->copy(
            blocks::run_of(entries.data(), sent.bytes, {}),
            blocks::run_of(const_cast<std::byte*>(sent.entries), sent.bytes, sent.place),
            Part::all);
      }
      const std::span shape_bytes = std::as_bytes(sent.shapes);
      const std::span shapes =
          storage.emplace_back(ranks.collect({shape_bytes.begin(), shape_bytes.end()}, rank));
      const std::span packed = storage.emplace_back(ranks.collect(std::move(entries), rank));
      all.push_back(
          {{reinterpret_cast<const blocks::LeafShape*>(shapes.data()),
            shapes.size() / sizeof(blocks::LeafShape)},
           static_cast<blocks::Precision>(ranks.total(static_cast<Index>(sent.precision))),
           packed.data(),
           std::ssize(packed),
           {}});
    }
  }
  return all;
}

/// +1 for an even permutation, and −1 for an odd one.
double sign_of(std::vector<std::int32_t> order) {
  double sign = 1;
  for (std::int32_t i = 0; i < std::ssize(order); ++i) {
    for (; order[i] != i; sign = -sign) std::swap(order[i], order[order[i]]);
  }
  return sign;
}

}  // namespace

std::shared_ptr<Factorization> Factorization::Outcome::value() const {
  if (failure) std::rethrow_exception(failure);
  return factors;
}

Factorization::Factorization(blocks::BlockOperator& matrix)
    : context_(ContextAccess::share(matrix.context())),
      device_(matrix.devices().front()),
      orders_(matrix.orders()) {}

template <Scalar W>
void Factorization::build(std::span<const PackedSlab> slabs, const blocks::Outline& outline,
                          Mirror mirror) {
  std::vector<BlockSet> sets(slabs.size());
  run_on_thread_pool(std::ssize(slabs),
                     [&](Index i) { sets[i] = BlockSet::of(slabs[i], outline, mirror); });
  const ProgressCallback& progress = ContextAccess::state(context_).progress;
  device_->release_workspace();
  Executor::run_on(*device_, [&](Executor& executor) {
    const Levels<W>& levels =
        levels_.emplace<Levels<W>>(executor, LevelMatrix<W>(std::move(sets), mirror), order(),
                                   facts_.tolerance, [&](double share) {
                                     if (progress) progress(share);
                                   });
    for (const bool of_cols : {false, true})
      shared_orders_.at(of_cols) =
          executor.share(orders_->of(of_cols), order_copies_.at(of_cols)).data();
    facts_ = {facts_.tolerance, levels.determinant, levels.bytes(), std::ssize(levels.levels),
              levels.is_cholesky};
  });
  if (!orders_->cols.empty())
    facts_.determinant.phase *= sign_of(orders_->rows) * sign_of(orders_->cols);
}

auto Factorization::of(blocks::BlockOperator& matrix, Collective& ranks, double tolerance,
                       bool tries_cholesky) -> Outcome {
  const Call call(matrix.context(), matrix.devices(), {});
  const std::exception_ptr too_large = try_on_first_rank(ranks, [&] {
    const Bytes needed = matrix.bytes() - matrix.bytes() / ranks.ranks();
    if (const Bytes free = needed > 0 ? host_memory().available : 0; needed > free) {
      throw OutOfMemory(fmt::format("to factor an H-matrix, rank 0 needs {} of host memory for the "
                                    "other ranks' parts, but has {}",
                                    format_bytes(needed), format_bytes(free)),
                        needed, free);
    }
  });
  if (too_large) return {nullptr, too_large};
  blocks::HostStorage storage;
  const std::vector<PackedSlab> slabs = collect_slabs(matrix, ranks, storage);

  auto factors = std::make_shared<Factorization>(matrix);
  factors->facts_.tolerance = tolerance;
  const blocks::Outline& outline = matrix.outline();
  const auto build = [&](Mirror mirror) {
    outline.is_complex() ? factors->build<Complex128>(slabs, outline, mirror)
                         : factors->build<double>(slabs, outline, mirror);
  };
  const std::exception_ptr failure = try_on_first_rank(ranks, [&] {
    try {
      if (tries_cholesky) return build(Mirror::adjoint);
    } catch (const NotPositiveDefinite&) {  // NOLINT(bugprone-empty-catch): LU follows
    }
    build(outline.symmetric ? Mirror::transpose : Mirror::none);
  });
  if (failure) return {nullptr, failure};
  factors->facts_ = ranks.of_first_rank(factors->facts_);
  return {std::move(factors), nullptr};
}

template <Scalar W>
void Factorization::Solver::apply_on_device(Executor& executor, const Levels<W>& levels,
                                            Dtype dtype, const Strided& x, const Strided& y) {
  const bool are_single = blocks::precision_of(dtype) == blocks::Precision::float32;
  const blocks::Outline vectors{dtype, 0, 0};
  const Index parts = vectors.is_complex() && !is_complex<W> ? 2 : 1;
  const auto* sweep = std::get_if<Sweep<W>>(&sweep_);
  if (sweep == nullptr || x.cols != columns_) {
    sweep_.emplace<std::monostate>();
    columns_ = x.cols;
    const Index most = std::max<Index>(
        4 * executor.temporary_bytes() / (parts * Sweep<W>::bytes_for_each(levels)), 1);
    const Index width = ceil_div(x.cols, ceil_div(x.cols, most));
    sweep = &sweep_.emplace<Sweep<W>>(executor, levels, inverse_, parts * width);
  }
  const bool swaps_sides = inverse_ == Inverse::adjoint;
  DeviceStatus& status = executor.w.status();
  const Index width = sweep->input().cols / parts;
  for (Index first = 0; first < x.cols; first += width) {
    const auto exchange = [&](MatrixBatch<W> own, const Strided& given, bool stores) {
      const Strided part =
          given.block({0, x.rows}, {first, std::min(x.cols, first + width)}, vectors.element());
      executor.run<W>(ExchangeVectors<W>{own, part, are_single, vectors.is_complex(),
                                         factors_->shared_orders_.at(stores != swaps_sides), stores,
                                         &status.non_finite.at(stores)});
    };
    exchange(sweep->input(), x, false);
    sweep->run(executor);
    exchange(sweep->output(), y, true);
  }
  if (executor.w.take_flag(status.non_finite[0]))
    throw NonFinite("the right-hand side has a NaN or Inf");
  if (executor.w.take_flag(status.non_finite[1]))
    throw NonFinite(fmt::format("the solution overflows {}", name_of(dtype)));
}

template <Scalar B>
void Factorization::Solver::apply(const Call& call, Collective& ranks, const Strided& x,
                                  const Strided& y) {
  ranks.agree({{"the number of vectors", x.cols}});
  if (x.entries() == 0) return;
  Device& device = factors_->device();
  // With several ranks, the others get rank 0's result as a sum with their zeros.
  std::vector<B> shared(ranks.ranks() > 1 ? y.entries() : 0);
  const Strided result =
      shared.empty() ? y : tensor::strided(col_major(shared.data(), y.rows, y.cols), {});
  if (ranks.rank() == 0) {
    const bool is_direct =
        blocks::reaches(device, x, size_of<B>) && blocks::reaches(device, result, size_of<B>);
    const Buffer memory = is_direct ? nullptr : device.allocate_checked(x.entries() * size_of<B>);
    const Strided copy{memory.get(), x.rows, x.cols, 1, x.rows, device.place()};
    if (!is_direct) tensor::copy_vectors<B>(call.state(), copy, x);
    Executor::run_on(device, [&](Executor& executor) {
      const auto run = [&](const auto& levels) {
        apply_on_device(executor, levels, dtype_of<B>, is_direct ? x : copy,
                        is_direct ? result : copy);
      };
      const auto* const real = std::get_if<Levels<double>>(&factors_->levels_);
      real != nullptr ? run(*real) : run(std::get<Levels<Complex128>>(factors_->levels_));
    });
    if (!is_direct) tensor::copy_vectors<B>(call.state(), result, copy);
  }
  if (shared.empty()) return;
  ranks.sum(dtype_of<B>, result.data, result.entries());
  tensor::copy_vectors<B>(call.state(), y, result);
}

template <Scalar B>
Tensor<B> solve_with(const std::shared_ptr<Factorization>& factors, const TensorView<B>& b) {
  Tensor<B> result;
  tensor::collectively(factors->context(), kSolvingWithFactors, [&](Collective& ranks) {
    const tensor::Argument given = tensor::vectors_of(b, tensor::kRightHandSide);
    if (given.rows != factors->order()) {
      throw InvalidArgument(fmt::format("{} has {} {}, but the factorisation has order {}",
                                        given.name, given.rows,
                                        given.is_vector ? "entries" : "rows", factors->order()));
    }
    Strided x;
    std::tie(result, x) = tensor::result_like<B>(factors->context(), given, given.rows);
    const Call call(factors->context(), {&factors->device()}, std::array{given.place, x.place});
    Factorization::Solver(factors, Inverse::whole).apply<B>(call, ranks, tensor::strided(given), x);
  });
  return result;
}

template <Scalar B>
LinearOperator<B> inverse_operator(const std::shared_ptr<Factorization>& factors, Inverse inverse) {
  const auto apply = [factors, solver = std::make_shared<Factorization::Solver>(factors, inverse)](
                         MatrixView<const B> x, MatrixView<B> y) {
    tensor::collectively(factors->context(), kSolvingWithFactors, [&](Collective& ranks) {
      const tensor::Argument given = tensor::vectors_of(tensor_view(x), "the vector");
      const Strided result = tensor::strided(y, gpu::locate(y.data));
      const Call call(factors->context(), {&factors->device()},
                      std::array{given.place, result.place});
      solver->apply<B>(call, ranks, tensor::strided(given), result);
    });
  };
  return {apply, true, factors->order()};
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_FACTORIZATION(B)                                                              \
  template void Factorization::Solver::apply<B>(const Call&, Collective&, const Strided&,     \
                                                const Strided&);                              \
  template Tensor<B> solve_with(const std::shared_ptr<Factorization>&, const TensorView<B>&); \
  template LinearOperator<B> inverse_operator(const std::shared_ptr<Factorization>&, Inverse);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_FACTORIZATION)

}  // namespace lapilli::hmatrix
