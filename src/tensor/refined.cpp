// Mixed-precision iterative refinement, as in LAPACK's dsposv: factor A = L Lᴴ in single precision,
// and repeat x ← x + (L Lᴴ)⁻¹ (b - A x) with the residual in double.

#include "tensor/refined.hpp"

#include <algorithm>

#include "dense/blas/arguments.hpp"
#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/cholesky/driver.hpp"
#include "dense/cholesky/split/refinement.hpp"
#include "dense/lu/refinement.hpp"
#include "lapilli/cholesky.hpp"
#include "runtime/device_choice.hpp"
#include "tensor/common.hpp"
#include "tensor/regularity.hpp"

namespace lapilli::tensor {
namespace {

/// Refining a right-hand side costs about ten plain solves, so many would outweigh the saving.
bool are_few(Index columns, Index order) {
  return columns > 0 && columns <= std::max<Index>(8, order / 128);
}

bool has_single_precision(const Device& device) {
  try {
    device.require_full_precision(Dtype::float32);
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

template <Scalar T>
class Factor final : public SinglePrecisionFactor<T> {
  using Narrow = std::conditional_t<is_complex<T>, Complex64, float>;

 public:
  Factor(const Routine& routine, Device& device, MatrixBatch<const T> a)
      : routine_(routine),
        device_(device),
        entries_(device.allocate(aligned(a.rows) * a.rows * size_of<Narrow>)),
        exponents_(device.allocate(a.rows * size_of<int>)),
        refinement_{
            a,
            MatrixBatch<Narrow>::of({reinterpret_cast<Narrow*>(entries_.get()), a.rows, a.rows,
                                     aligned(a.rows), a.layout}),
            MatrixBatch<int>::of(col_major(reinterpret_cast<int*>(exponents_.get()), a.rows, 1))} {
    using Condition = dense::Condition<Narrow>;
    const MatrixBatch<Narrow> factor = refinement_.factor;
    const Buffer memory = device.allocate(a.rows * size_of<float>);
    const auto weights =
        MatrixBatch<float>::of(col_major(reinterpret_cast<float*>(memory.get()), a.rows, 1));
    work_on(0, [&](Chunk& chunk) {
      refinement_.narrow(chunk.w);
      dense::Blas<float>::copy(
          chunk.w, weights,
          Condition::weights_from_diagonal(chunk.w, factor.diagonal(), factor.take_cols(0, 1))
              .rows);
    });
    lapilli::cholesky(routine.context(), factor[0]);
    // Check the condition too: refinement can converge on a singular matrix, if b is in its range.
    work_on(0, [&](Chunk& chunk) {
      // A row-major factor is the upper one of the conjugate matrix, whose condition is the same.
      const Triangle triangle = a.layout == Layout::col_major ? Triangle::lower : Triangle::upper;
      const auto solve = [&](Op /*op*/, MatrixBatch<Narrow> probes) {
        dense::Cholesky<Narrow>::solve(chunk.w, factor.storage(), triangle, probes);
      };
      require_regular(chunk, Condition::estimate(chunk.w, {weights, weights}, solve));
    });
  }

  [[nodiscard]] bool try_solve(const Input<T>& rhs, Index member,
                               const Output<T>& x) const override {
    bool solved = false;
    try {
      work_on(member, [&](Chunk& chunk) {
        // cuBLAS is fastest in column-major, but conjugates a factor only if the layouts match.
        const Layout layout = is_complex<T> ? refinement_.a.layout : Layout::col_major;
        const auto b = chunk.take<T>(rhs.rows(), rhs.cols(), layout);
        const auto solution = chunk.take<T>(rhs.rows(), rhs.cols(), b.layout);
        rhs.load(chunk, b);
        solved = refinement_.solve(chunk.w, b, solution);
        if (solved || chunk.w.is_query()) x.store(chunk, solution, kChecked);
      });
    } catch (const OutOfMemory&) {
      return false;
    }
    if (solved && device_.status().non_finite.at(Routine::kOverflow).get()) {
      throw NonFinite(overflow_message(dtype_of<T>));
    }
    return solved;
  }

 private:
  static Index aligned(Index rows) { return round_up(rows, 32); }

  void work_on(Index member, const Routine::Body& body) const {
    const Call call = routine_.start_call(0);
    Traffic traffic;
    device_.status() = {};
    device_.run_now([&](Engine& engine) {
      dense::Worker w(device_, engine);
      Chunk chunk{routine_, w, traffic, member, 1};
      w.perform(nullptr, 0, [&] { w.with_lazy_workspace([&] { body(chunk); }); });
    });
    traffic.add_to(call.state());
  }

  const Routine& routine_;
  Device& device_;
  Buffer entries_;
  Buffer exponents_;
  split::Refinement<Narrow> refinement_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<SinglePrecisionFactor<T>> SinglePrecisionFactor<T>::attempt(
    [[maybe_unused]] const Routine& routine, [[maybe_unused]] const Input<T>& matrix,
    [[maybe_unused]] Index member) {
  if constexpr (std::is_same_v<Real<T>, double>) {
    const ContextState& state = ContextAccess::state(routine.context());
    const Index n = matrix.rows();
    const std::optional<MatrixBatch<const T>>& all = matrix.matrices();
    if (state.math != Math::fast || !all || !are_few(routine.arguments().back().cols, n)) {
      return nullptr;
    }
    // Only a matrix on the device gains: from the host, the copies outlast the factorisation.
    const std::vector<Device*> devices = routine.start_call(0).devices();
    Device& device = *devices.front();
    const Index one_tile = state.overrides.tile > 0
                               ? state.overrides.tile
                               : device.tuning().largest_single_call[Dtype::float32];
    if (devices.size() > 1 || !state.splits_on(device) || n <= one_tile ||
        !has_single_precision(device) ||
        !device.can_address(region_of((*all)[member], matrix.argument().place))) {
      return nullptr;
    }
    try {
      return std::make_unique<Factor<T>>(routine, device, all->members(member, 1));
    } catch (const LinAlgError&) {
      return nullptr;  // a fault in the matrix will show again in double precision
    } catch (const OutOfMemory&) {
      return nullptr;
    }
  }
  return nullptr;
}

template <Scalar T>
bool try_refined_lu([[maybe_unused]] Routine& routine, [[maybe_unused]] const Output<T>& x) {
  if constexpr (std::is_same_v<Real<T>, double>) {
    using Narrow = std::conditional_t<is_complex<T>, Complex64, float>;
    const ContextState& state = ContextAccess::state(routine.context());
    const Index n = x.matrices().rows;
    if (state.math != Math::fast || routine.batch().count() != 1 ||
        !are_few(x.matrices().cols, n) || n <= dense::kLargestUnblocked ||
        (!state.automatic() && state.devices().size() > 1)) {
      return false;
    }
    const Input<T> matrix(routine, 0);
    const Input<T> rhs(routine, 1);
    {
      const Call call = routine.start_call(gpus_for_tiled_factor(n));
      const Device& device = *call.devices().front();
      if (n < device.tuning().fast_reduction_from || !state.splits_on(device) ||
          !has_single_precision(device))
        return false;
    }
    // The attempt has a routine of its own, so that the caller's has not started if it fails.
    const Invocation call{routine.context()};
    Routine attempt(call, dtype_of<T>, routine.arguments());
    attempt.may_use_cpu = false;
    bool solved = false;
    Attempts(attempt).fits([&] {
      attempt.run(cube(n) / 3 + volume(n, n, rhs.cols()), [&](Chunk& chunk) {
        dense::Worker& w = chunk.w;
        const auto b = chunk.take<T>(n, rhs.cols());
        const auto solution = chunk.take<T>(n, rhs.cols());
        const MatrixBatch<const T> a = matrix.borrow(chunk);
        rhs.load(chunk, b);
        std::ignore = chunk.inspect_inputs();
        solved = dense::try_solve_by_refined_lu<Narrow>(w, a, b, solution);
        if (solved || w.is_query()) x.store(chunk, solution, kChecked);
      });
    });
    return solved;
  } else {
    return false;
  }
}

template bool try_refined_lu(Routine&, const Output<float>&);
template bool try_refined_lu(Routine&, const Output<double>&);
template bool try_refined_lu(Routine&, const Output<Complex64>&);
template bool try_refined_lu(Routine&, const Output<Complex128>&);
template class SinglePrecisionFactor<float>;
template class SinglePrecisionFactor<double>;
template class SinglePrecisionFactor<Complex64>;
template class SinglePrecisionFactor<Complex128>;

}  // namespace lapilli::tensor
