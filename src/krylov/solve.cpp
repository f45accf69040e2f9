#include "lapilli/krylov.hpp"

#include <fmt/core.h>

#include <bit>

#include "krylov/solve.hpp"
#include "krylov/solver.hpp"
#include "runtime/gpu.hpp"
#include "tensor/collectively.hpp"
#include "tensor/common.hpp"
#include "tensor/host_memory.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::krylov {
namespace {

struct Limits {
  KrylovMethod method;
  double tolerance;
  Index maxiter;
  Index restart;
};

template <Scalar T>
Limits checked_limits(const KrylovOptions<T>& options, Index n) {
  const double tolerance = options.tol.value_or(sizeof(Real<T>) == 4 ? 1e-5 : 1e-8);
  if (tolerance <= 0 || !std::isfinite(tolerance)) {
    throw InvalidArgument(fmt::format("tol must be positive and finite, not {}", tolerance));
  }
  const Index maxiter = options.maxiter.value_or(std::clamp<Index>(10 * n, 100, 10000));
  if (maxiter < 0)
    throw InvalidArgument(fmt::format("maxiter must not be negative, but it is {}", maxiter));
  // By default the basis starts short, and grows when it is full.
  constexpr Index kFirstRestart = 16;
  const Index restart = options.restart.value_or(kFirstRestart);
  if (restart < 1)
    throw InvalidArgument(fmt::format("restart must be at least 1, not {}", restart));
  const KrylovMethod method =
      options.method == KrylovMethod::automatic ? KrylovMethod::gmres : options.method;
  return {method, tolerance, maxiter,
          method == KrylovMethod::gmres ? std::min({restart, n, maxiter}) : 0};
}

template <Scalar T>
void require_order(const LinearOperator<T>& a, std::string_view name, const tensor::Argument& b) {
  if (a.order.value_or(b.rows) == b.rows) return;
  throw InvalidArgument(fmt::format("{} has {} {}, but {} has order {}", b.name, b.rows,
                                    b.is_vector ? "entries" : "rows", name, a.order.value_or(0)));
}

/// Adapts the caller's functions to the solver's slots, copying vectors if their memory differs.
template <Scalar T>
class Callbacks {
 public:
  Callbacks(const Call& call, Collective& ranks, Space& space, Place callers_place)
      : call_(call), ranks_(ranks), space_(space), place_(callers_place) {}

  [[nodiscard]] Strided slot(Index number) const {
    return tensor::strided(view_of(space_.slot(number)), space_.place());
  }

  Apply wrap(const LinearOperator<T>& a) {
    if (!a.apply) return {};
    const bool is_elsewhere =
        place_.on_host() ? !space_.place().on_host() : place_ != space_.place();
    const bool copies = is_elsewhere && !a.takes_any_memory;
    const Bytes bytes = slot(0).entries() * size_of<T>;
    if (copies && !spare_) {
      spare_ = place_.on_host() ? tensor::allocate_on_host(2 * bytes)
                                : gpu::back_end().allocate_result(place_.ordinal, 2 * bytes);
    }
    return [this, &a, copies, bytes](Index from, Index to) {
      space_.wait();
      auto* const spare = static_cast<std::byte*>(spare_.get());
      const MatrixView<T> x = view_of(copies ? spare : space_.slot(from));
      const MatrixView<T> y = view_of(copies ? spare + bytes : space_.slot(to));
      if (copies) tensor::copy_vectors<T>(call_.state(), tensor::strided(x, place_), slot(from));
      try {
        hand_over([&] { a.apply(x, y); });
      } catch (const NonFinite& error) {
        throw NonFinite(fmt::format("a product inside the solver met a NaN or Inf: {} ({})",
                                    kNonFiniteCauses, error.what()));
      }
      Call::wait_for_stream(call_.state(), std::array{place_});
      if (copies) tensor::copy_vectors<T>(call_.state(), slot(to), tensor::strided(y, place_));
    };
  }

  /// Calls user code. That may use MPI itself, so all ranks first confirm that they got this far.
  void hand_over(const std::function<void()>& function) {
    ranks_.agree();
    const Call::Pause pause(call_);
    function();
  }

 private:
  [[nodiscard]] MatrixView<T> view_of(std::byte* data) const {
    return col_major(reinterpret_cast<T*>(data), space_.size().rows, space_.size().columns);
  }

  const Call& call_;
  Collective& ranks_;
  Space& space_;
  Place place_;
  std::shared_ptr<void> spare_;
};

}  // namespace

template <Scalar T>
KrylovResult<T> Attempt<T>::value() && {
  if (!failure.error) return std::move(result);
  try {
    std::rethrow_exception(failure.error);
  } catch (const NoConvergence& error) {
    throw Unsolved<T>(error.what(), std::move(result));
  }
}

template <Scalar T>
void check_arguments(const LinearOperator<T>& a, const TensorView<T>& rhs,
                     const KrylovOptions<T>& options) {
  if (!a.apply) throw InvalidArgument("the operator has no function");
  const tensor::Argument b = tensor::vectors_of(rhs, tensor::kRightHandSide);
  require_order(a, "the operator", b);
  require_order(options.preconditioner, "the preconditioner", b);
  if (options.x0 && options.x0->shape != rhs.shape) {
    throw InvalidArgument(
        fmt::format("the starting guess has the shape {}, but the right-hand side has {}",
                    tensor::text_of(options.x0->shape), tensor::text_of(rhs.shape)));
  }
  std::ignore = checked_limits(options, b.rows);
}

template <Scalar T>
Attempt<T> attempt(Context& context, Collective& ranks, Device* device, const LinearOperator<T>& a,
                   const TensorView<T>& rhs, const KrylovOptions<T>& options, Effort effort) {
  const tensor::Argument b = tensor::vectors_of(rhs, tensor::kRightHandSide);
  const tensor::Argument guess = tensor::vectors_of(options.x0.value_or(rhs), "the starting guess");
  const Limits limits = checked_limits(options, b.rows);
  const std::optional<InverseNorm> inverse_norm = options.tol ? std::nullopt : a.inverse_norm;
  const Index choices = static_cast<Index>(limits.method) + 4 * static_cast<Index>(dtype_of<T>) +
                        16 * (options.restart ? limits.restart : 0);
  ranks.agree({{"the number of entries in the right-hand side", b.rows * b.cols},
               {"tol", std::bit_cast<Index>(inverse_norm ? 0.0 : limits.tolerance), true},
               {"maxiter", limits.maxiter},
               {"the type, the method or restart", choices, true}});
  auto [x, target] = tensor::result_like<T>(context, b, b.rows);
  if (b.is_empty) return {{std::move(x), 0, {0}}};

  const std::array places{b.place, guess.place};
  const Call call =
      device ? Call(context, {device}, places) : Call(context, dtype_of<T>, places, 0);
  ContextState& state = call.state();
  std::unique_ptr<Space> allocated;
  std::exception_ptr shortage;
  try {
    allocated = std::make_unique<Space>(
        *call.devices().front(),
        Space::Size{dtype_of<T>, b.rows, b.cols, Cycle::slots_for(limits.method, limits.restart),
                    limits.restart});
  } catch (const OutOfMemory&) {
    shortage = std::current_exception();
  }
  if (const auto error = ranks.share_failure(shortage))
    return {{}, {Failure::Kind::out_of_memory, error}};
  Space& space = *allocated;
  Callbacks<T> callbacks(call, ranks, space, b.place);
  tensor::copy_vectors<T>(state, callbacks.slot(kRhs), tensor::strided(b));
  if (options.x0) tensor::copy_vectors<T>(state, callbacks.slot(kSolution), tensor::strided(guess));

  double share_done = 0;
  const auto report = [&](Index iteration, double residual) {
    callbacks.hand_over([&] {
      if (options.callback) options.callback(iteration, residual);
    });
    if (residual < 1)
      share_done = std::max(
          share_done, std::log(std::max(residual, limits.tolerance)) / std::log(limits.tolerance));
    if (state.progress) state.progress(share_done);
  };
  Control control{limits.maxiter, options.x0.has_value(), report, inverse_norm, {}, effort};
  if (!options.restart) {
    control.lengthen = [&](Index wanted) {
      return std::ranges::min(ranks.gather(std::array{space.longest_restart(wanted)}));
    };
  }
  auto [residuals, failure] = solve(
      space,
      {limits.method, limits.tolerance, callbacks.wrap(a), callbacks.wrap(options.preconditioner)},
      control);
  if (failure.kind == Failure::Kind::indefinite)
    return {{{}, std::max<Index>(std::ssize(residuals) - 1, 0), std::move(residuals)}, failure};
  ranks.agree({{"the solution, so their right-hand sides or operators differ",
                std::bit_cast<Index>(residuals.back()), true}});
  tensor::copy_vectors<T>(state, target, callbacks.slot(kSolution));
  const Index iterations = std::ssize(residuals) - 1;
  return {{std::move(x), iterations, std::move(residuals)}, failure};
}

template <Scalar T>
KrylovResult<T> solve_on(Context& context, Device* device, const LinearOperator<T>& a,
                         const TensorView<T>& b, const KrylovOptions<T>& options) {
  Attempt<T> only;
  tensor::collectively(context, kSolving, [&](Collective& ranks) {
    check_arguments(a, b, options);
    only = attempt(context, ranks, device, a, b, options, {});
  });
  return std::move(only).value();
}

}  // namespace lapilli::krylov

namespace lapilli {

template <Scalar T>
KrylovResult<T> krylov_solve(Context& context, const std::type_identity_t<LinearOperator<T>>& a,
                             const TensorView<T>& b,
                             const std::type_identity_t<KrylovOptions<T>>& options) {
  return krylov::solve_on(context, nullptr, a, b, options);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_KRYLOV(T)                                                                         \
  template struct krylov::Attempt<T>;                                                             \
  template void krylov::check_arguments(const LinearOperator<T>&, const TensorView<T>&,           \
                                        const KrylovOptions<T>&);                                 \
  template krylov::Attempt<T> krylov::attempt(Context&, Collective&, Device*,                     \
                                              const LinearOperator<T>&, const TensorView<T>&,     \
                                              const KrylovOptions<T>&, Effort);                   \
  template KrylovResult<T> krylov::solve_on(Context&, Device*, const LinearOperator<T>&,          \
                                            const TensorView<T>&, const KrylovOptions<T>&);       \
  template KrylovResult<T> krylov_solve(Context&, const LinearOperator<T>&, const TensorView<T>&, \
                                        const KrylovOptions<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_KRYLOV)

}  // namespace lapilli
