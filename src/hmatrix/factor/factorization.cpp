#include "hmatrix/factor/factorization.hpp"

#include <fmt/core.h>

#include "core/host.hpp"
#include "core/thread_pool.hpp"
#include "runtime/gpu.hpp"
#include "tensor/collectively.hpp"
#include "tensor/common.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr std::string_view kSolvingWithFactors = "solving with a factorisation";

/// Gives all ranks a failure of `work` if it is one that a solver can get round. An exception would
/// end the collective call.
std::exception_ptr try_on_each_rank(Collective& ranks, const std::function<void()>& work) {
  std::exception_ptr failure;
  try {
    work();
  } catch (const OutOfMemory&) {
    failure = std::current_exception();
  } catch (const LinAlgError&) {
    failure = std::current_exception();
  }
  return ranks.share_failure(failure);
}

/// Throws OutOfMemory unless the host can hold the blocks that gather_part() brings its ranks.
void require_host_memory(blocks::BlockOperator& matrix, const Collective& ranks, Extent extent) {
  const Bytes share = matrix.bytes() / ranks.ranks();
  const int on_this_host = ContextAccess::state(matrix.context()).node_ranks;
  const Bytes needed = extent == Extent::diagonal_blocks ? share * on_this_host
                       : ranks.rank() == 0               ? matrix.bytes() - share
                                                         : 0;
  if (const Bytes free = needed > 0 ? host_memory().available : 0; needed > free) {
    throw OutOfMemory(fmt::format("the H-matrix's factors do not fit: the host of rank {} needs {} "
                                  "for copies of the blocks, but has {}",
                                  ranks.rank(), format_bytes(needed), format_bytes(free)),
                      needed, free);
  }
}

/// Rethrows with the memory for the whole factorisation, and not only for the step that failed.
[[noreturn]] void throw_with_estimate(const OutOfMemory& error, const Device& device,
                                      Bytes estimate) {
  if (error.bytes_allowed() == 0) throw error;
  // The estimate can be too low. Whoever follows the advice then needs few attempts.
  const Bytes at_least = 2 * (error.bytes_needed() - device.held());
  const Bytes needed = device.held() + std::max(estimate, at_least);
  throw OutOfMemory(
      fmt::format("the H-matrix's factors do not fit on {}. Making them needs about {} bytes ({}) "
                  "in all, but only {} can be used",
                  device.name(), needed, format_bytes(needed), format_bytes(error.bytes_allowed())),
      needed, error.bytes_allowed());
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

std::optional<OutOfMemory> Factorization::Outcome::shortage() const {
  try {
    std::ignore = value();
  } catch (const OutOfMemory& error) {
    return error;
  } catch (const LinAlgError&) {  // NOLINT(bugprone-empty-catch): that is the other kind
  }
  return {};
}

Factorization::Factorization(blocks::BlockOperator& matrix, Extent extent, Range part)
    : context_(ContextAccess::share(matrix.context())),
      device_(matrix.devices().front()),
      orders_(matrix.orders()),
      extent_(extent),
      part_(part) {}

template <Scalar W>
void Factorization::build(std::span<const PackedSlab> slabs, const blocks::Outline& outline,
                          const Nodes& nodes, Mirror mirror) {
  std::vector<BlockSet> sets(slabs.size());
  run_on_thread_pool(std::ssize(slabs),
                     [&](Index i) { sets[i] = BlockSet::of(slabs[i], outline, mirror); });
  const ProgressCallback& progress = ContextAccess::state(context_).progress;
  device_->release_workspace();
  LevelMatrix<W> matrix(std::move(sets), mirror);
  const Bytes estimate = Levels<W>::estimate_memory(matrix, nodes, facts_.tolerance);
  const auto factor = [&](Executor& executor) {
    const Levels<W>& levels = levels_.emplace<Levels<W>>(executor, std::move(matrix), nodes,
                                                         facts_.tolerance, [&](double share) {
                                                           if (progress) progress(share);
                                                         });
    for (const bool of_cols : {false, true})
      shared_orders_.at(of_cols) =
          executor.share(orders_->of(of_cols), order_copies_.at(of_cols)).data() + part_.begin;
    facts_.determinant = levels.determinant;
    facts_.levels = std::ssize(levels.levels);
    own_bytes_ = levels.bytes();
  };
  try {
    Executor::run_on(*device_, factor);
  } catch (const OutOfMemory& error) {
    throw_with_estimate(error, *device_, estimate);
  }
  if (!orders_->cols.empty())
    facts_.determinant.phase *= sign_of(orders_->rows) * sign_of(orders_->cols);
}

std::exception_ptr Factorization::try_to_build(Collective& ranks, std::span<const PackedSlab> slabs,
                                               const blocks::Outline& outline, const Nodes& nodes,
                                               bool tries_cholesky) {
  const auto build_with = [&](Mirror mirror) {
    if (part_.size() == 0) return;
    outline.is_complex() ? build<Complex128>(slabs, outline, nodes, mirror)
                         : build<double>(slabs, outline, nodes, mirror);
  };
  bool is_definite = tries_cholesky;
  std::exception_ptr failure = try_on_each_rank(ranks, [&] {
    try {
      if (tries_cholesky) build_with(Mirror::adjoint);
    } catch (const NotPositiveDefinite&) {
      is_definite = false;
    }
  });
  facts_.is_cholesky = ranks.total(is_definite ? 0 : 1) == 0 ? 1 : 0;
  if (!failure && facts_.is_cholesky == 0) {
    failure = try_on_each_rank(
        ranks, [&] { build_with(outline.symmetric ? Mirror::transpose : Mirror::none); });
  }
  if (failure) return failure;
  facts_ = ranks.of_first_rank(facts_);
  facts_.bytes = ranks.total(own_bytes_);
  return nullptr;
}

auto Factorization::of(blocks::BlockOperator& matrix, Collective& ranks,
                       const std::vector<double>& tolerances, bool tries_cholesky, Extent extent)
    -> Outcome {
  const Call call(matrix.context(), matrix.devices(), {});
  const blocks::Outline& outline = matrix.outline();
  if (auto failure = try_on_each_rank(ranks, [&] { require_host_memory(matrix, ranks, extent); }))
    return {nullptr, failure};
  const Nodes nodes = Nodes::of_tree(
      outline.rows, ranks.of_first_rank(matrix.devices().front()->tuning().factor.largest_leaf));
  const std::vector<Range> parts = parts_of(nodes, ranks.ranks(), extent);
  blocks::HostStorage storage;
  const std::vector<PackedSlab> slabs = gather_part(matrix, ranks, parts, storage);

  const Range part = parts[ranks.rank()];
  std::exception_ptr failure;
  for (const double tolerance : tolerances) {
    auto factors = std::make_shared<Factorization>(matrix, extent, part);
    factors->facts_.tolerance = tolerance;
    failure = factors->try_to_build(ranks, slabs, outline, nodes.cropped(part), tries_cholesky);
    if (!failure) return {std::move(factors), nullptr};
  }
  return {nullptr, failure};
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
  // With several ranks, each solves for its own part, and the result is their sum.
  std::vector<B> shared(ranks.ranks() > 1 ? y.entries() : 0);
  const Strided result =
      shared.empty() ? y : tensor::strided(col_major(shared.data(), y.rows, y.cols), {});
  const Range part = factors_->part_;
  if (part.size() > 0) {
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
  // A copy from the device has brought the right-hand side's entries to the other rows.
  const std::vector<std::int32_t>& order = factors_->orders_->of(inverse_ != Inverse::adjoint);
  for (const Range others : {Range{0, part.begin}, Range{part.end, result.rows}}) {
    for (Index col = 0; col < result.cols; ++col) {
      for (Index i = others.begin; i < others.end; ++i) result.at<B>(order[i], col) = B{};
    }
  }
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
