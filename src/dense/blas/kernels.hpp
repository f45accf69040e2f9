#pragma once

// The one interface to a back end's dense kernels. The back end implements it in a chain of
// classes: BLAS and our own operations, then LAPACK, then the Hermitian kernels, the SVD's and
// Cholesky's.

#include <memory>
#include <stdexcept>
#include <tuple>

#include "dense/blas/ops/ops.hpp"
#include "dense/blas/ops/small_ops.hpp"
#include "dense/blas/workspace.hpp"
#include "dense/cholesky/split/ops.hpp"
#include "dense/eigh/ops/arrange.hpp"
#include "dense/eigh/ops/bisection.hpp"
#include "dense/eigh/ops/jacobi.hpp"
#include "dense/eigh/ops/merge.hpp"
#include "dense/eigh/ops/one_stage.hpp"
#include "dense/eigh/ops/resident_reduction.hpp"
#include "dense/eigh/ops/small_reduction.hpp"
#include "dense/lu/ops/few_columns.hpp"
#include "dense/lu/ops/ops.hpp"
#include "dense/qr/ops/panel_operands.hpp"
#include "dense/svd/ops/resident_reduction.hpp"
#include "lapilli/tensor.hpp"
#include "runtime/device.hpp"

namespace lapilli::dense {

/// Whether the device has other work while a kernel runs. Alone, a kernel should finish as soon as
/// it can; beside other work, it should use as little of the device as it can.
enum class Concurrency : std::uint8_t { alone, beside_bulk_work };

/// Kernels with BLAS or LAPACK names have the usual meanings, and take column-major batches that
/// are not empty. dense/blas/blas.hpp maps other layouts onto them.
template <Scalar T>
class Kernels {
 public:
  using R = Real<T>;
  using In = MatrixBatch<const T>;
  using InOut = MatrixBatch<T>;
  using Reals = MatrixBatch<R>;

  virtual ~Kernels() = default;

  /// The most fast memory (shared memory, on a GPU) that a team may use.
  [[nodiscard]] virtual Bytes fast_memory() const = 0;
  /// Whether run() accepts a SmallReduction of `a`, and that is the fastest method.
  [[nodiscard]] virtual bool reduces_in_registers(In /*a*/) const { return false; }
  /// Whether the two-stage reduction can beat the one-stage one on a large matrix.
  [[nodiscard]] virtual bool suit_two_stages(bool /*with_vectors*/) const { return false; }

  // These kernels take no workspace, and must not be called in a workspace query.

  virtual void run(const ops::EntryOp<T>& op) = 0;
  virtual void run(const ops::TeamOp<T>& op) = 0;
  virtual void run(const ops::SmallOp<T>& op) = 0;
  virtual void run(const ops::SystemOp<T>& op) = 0;
  virtual void run(const ops::ArrangeOp<T>& op) = 0;
  virtual void run(const ops::OneStageOp<T>& op) = 0;
  virtual void run(const ops::MergeOp<R>& op) = 0;
  virtual void run(const ops::SmallReduction<T>& /*op*/) { lacks("kernel for small reductions"); }
  virtual void run(const ops::Transfer<T>& transfer) = 0;
  /// The operations of fast math, for which T must be of single precision.
  virtual void run_split(const ops::SplitOp<T>& op) = 0;
  /// try_run() returns false, and does nothing, if the device has no such kernel or a faster one.
  virtual bool try_run(const ops::SolveFewColumns<T>& /*op*/) { return false; }
  /// B = L⁻¹ B for a unit lower triangle, in any layouts. It returns false as try_run() does.
  virtual bool try_solve_unit_lower(ConstView<T> /*l*/, MatrixView<T> /*b*/) { return false; }

  /// Transposes square matrices in place.
  virtual void transpose(InOut a) = 0;
  virtual void gemm(Op op_a, Op op_b, T alpha, In a, In b, T beta, InOut c) = 0;
  virtual void trsm(Side side, Triangle triangle, Op op, bool unit_diagonal, In a, InOut b) = 0;
  virtual void herk(Triangle triangle, Op op, R alpha, ConstView<T> a, R beta, MatrixView<T> c) = 0;
  virtual void find_non_finite(Part part, ConstView<T> a, Numbering numbering,
                               StatusFlag& flag) = 0;

  /// Factors `a` and adds to DeviceStatus::log_diagonal. A pivot that is not positive and finite
  /// goes to DeviceStatus::pivot, counted from `first_pivot`. See Device::scratch_needed.
  virtual void potrf(Triangle triangle, MatrixView<T> a, Index first_pivot,
                     Concurrency concurrency) = 0;
  /// B L⁻ᴴ (lower) or U⁻ᴴ B (upper) for a factor from potrf: the trsm that Cholesky spends time in.
  virtual void potrf_panel(Triangle triangle, ConstView<T> factor, MatrixView<T> b) = 0;

  // The kernels from here on may take workspace. In a query they do only that.

  virtual bool try_run(const ops::FactorLuPanel<T>& op) = 0;
  /// X = A L⁻ᴴ for a tall A, in any layouts. Returns false, and does nothing, if the device has
  /// nothing faster than a copy and potrf_panel().
  virtual bool try_solve_rows(In /*l*/, In /*a*/, InOut /*x*/) { return false; }

  // Only the CPU has the next six. hetrd and heevd read the lower triangle.

  virtual void getrf(InOut /*a*/, MatrixBatch<Index> /*pivots*/) { lacks("getrf"); }
  virtual void geqrf(InOut /*a*/, InOut /*taus*/) { lacks("geqrf"); }
  /// The diagonal and the subdiagonal go to the two columns of `diagonals`.
  virtual void hetrd(InOut /*a*/, Reals /*diagonals*/, InOut /*taus*/) { lacks("hetrd"); }
  /// Reports a failure to DeviceStatus::unconverged.
  virtual void heevd(InOut /*a*/, Reals /*values*/, bool /*vectors*/) { lacks("heevd"); }
  /// A = U diag(values) Vᴴ for one square matrix, which is destroyed. U and V may both be empty. A
  /// failure goes to DeviceStatus::unconverged, as `member`.
  virtual void gesvd(InOut /*a*/, Reals /*values*/, InOut /*u*/, InOut /*v*/, Index /*member*/) {
    lacks("gesvd");
  }
  /// Like gesvd(), but faster, and returns false if it does not suit the matrix.
  virtual bool try_gesdd(InOut /*a*/, Reals /*values*/, InOut /*u*/, InOut /*v*/) {
    lacks("gesdd");
  }

  /// The right eigenvectors are packed as in LAPACK, and `vectors` may be empty. It destroys `a`,
  /// and reports a failure to DeviceStatus::unconverged.
  virtual void geev(InOut a, MatrixBatch<ComplexOf<T>> values, InOut vectors) = 0;

  virtual void bisect(const ops::Bisect<R>& op) = 0;
  virtual bool try_run(const ops::JacobiEigh<T>& /*op*/) { return false; }
  /// Sets the operation's `groups` and `packets` to suit the device, and runs it.
  virtual bool try_run(ops::ResidentReduction<T> /*op*/) { return false; }
  /// Whether the device has symm(), and so needs only the lower triangle.
  [[nodiscard]] virtual bool has_symm() const { return false; }
  /// X = A U, with the operands of ops::SymmetricProduct.
  virtual void symm(In /*a*/, In /*u*/, InOut /*x*/) { lacks("symm"); }
  /// Runs ops::FactorPanel, and provides its buffers.
  virtual void factor_panel(const ops::PanelOperands<T>& op) = 0;
  /// Runs `sweeps` on a matrix in band storage, to which all earlier sweeps have been applied.
  virtual void chase_bulges(InOut band, const ops::Sweeps<T>& sweeps) = 0;
  /// Multiplies Z by the reflectors of `sweeps`, the last sweep first. Z's columns must be aligned
  /// to two entries.
  virtual void apply_sweeps(const ops::Sweeps<const T>& sweeps, InOut z) = 0;

  /// Sets the operation's `groups` and `packets` to suit the device, and runs it.
  virtual bool try_run(ops::ResidentBidiagonalization<T> op) = 0;
  /// Like chase_bulges(), for the band of a reduction to bidiagonal form.
  virtual void chase_triangular_band(InOut band, const ops::SweepPair<T>& sweeps) = 0;

 protected:
  [[noreturn]] static void lacks(const std::string& kernel) {
    throw std::logic_error("this device has no " + kernel);
  }
};

/// What a back end's kernels work with.
struct KernelResources {
  const Device& device;
  Engine& engine;
  Workspace& workspace;
  DeviceStatus& status;
};

/// A back end's kernels in all four scalar types.
class KernelSet {
 public:
  virtual ~KernelSet() = default;

  std::tuple<Kernels<float>*, Kernels<double>*, Kernels<Complex64>*, Kernels<Complex128>*> table;
};

template <template <class> class Implementation>
std::unique_ptr<KernelSet> make_kernel_set(const KernelResources& resources) {
  struct Set final : KernelSet {
    explicit Set(const KernelResources& shared) : s(shared), d(shared), c(shared), z(shared) {
      table = {&s, &d, &c, &z};
    }

    Implementation<float> s;
    Implementation<double> d;
    Implementation<Complex64> c;
    Implementation<Complex128> z;
  };
  return std::make_unique<Set>(resources);
}

std::unique_ptr<KernelSet> make_cpu_kernels(const KernelResources& resources);

/// How many teams the CPU runs at once.
Index cpu_threads();

/// A synchronous transfer within host memory, which needs no context.
template <Scalar T>
void transfer_on_host(const ops::Transfer<T>& transfer);

using AnyTransfer = std::variant<ops::Transfer<float>, ops::Transfer<double>,
                                 ops::Transfer<Complex64>, ops::Transfer<Complex128>>;

/// This layer's part of gpu::BackEnd.
struct GpuFunctions {
  std::unique_ptr<KernelSet> (*make_kernels)(const KernelResources& resources);
  /// Like transfer_on_host(), within one GPU's memory.
  void (*transfer)(int ordinal, const AnyTransfer& transfer);
};

extern const GpuFunctions kCudaFunctions;

}  // namespace lapilli::dense
