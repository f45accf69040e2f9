#include "tensor/tall_call.hpp"

#include "core/temporarily.hpp"
#include "lapilli/error.hpp"
#include "runtime/device_choice.hpp"
#include "runtime/progress_part.hpp"
#include "tensor/attempts.hpp"
#include "tensor/host_memory.hpp"
#include "tensor/tsqr.hpp"

namespace lapilli::tensor {
namespace {

/// A call by blocks of rows.
template <Scalar T>
class RowReduction {
 public:
  explicit RowReduction(const TallCall<T>& call)
      : call_(call),
        routine_(call.routine),
        state_(ContextAccess::state(routine_.context())),
        matrix_(routine_.arguments().front()),
        is_wide_(matrix_.rows < matrix_.cols),
        length_(std::max(matrix_.rows, matrix_.cols)),
        order_(std::min(matrix_.rows, matrix_.cols)),
        width_(order_ + (call.joins_right_hand_side ? routine_.arguments().at(1).cols : 0)),
        top_(call.keeps_top_block ? order_ : 0) {}

  [[nodiscard]] bool is_possible() const {
    return call_.may_reduce && routine_.batch().count() == 1 && order_ > 0 &&
           length_ >= kLeastBlockedAspect * width_ &&
           (call_.long_result == nullptr || !product().empty());
  }

  /// Whether blocks are better even if the matrix fits. One pass over a large host matrix hides the
  /// arithmetic behind the copies, and reports progress.
  [[nodiscard]] bool is_preferred() const {
    const Index named = state_.automatic() ? 1 : std::ssize(state_.devices());
    return Tsqr<T>::devices_for(length_ - top_, width_, named) > 1 ||
           (matrix_.place.on_host() && call_.long_result == nullptr &&
            bytes() > 2 * kRowBlockTuning.block_bytes);
  }

  /// Throws OutOfMemory before it touches the arguments.
  void run() {
    const Index rows = top_ + width_;
    const Index cols = product().cols;
    const auto memory = allocate_on_host(rows * (width_ + cols) * size_of<T>);
    const auto both =
        MatrixBatch<T>::of(col_major(static_cast<T*>(memory.get()), rows, width_ + cols));
    reduced_ = both.take_cols(0, width_);
    short_result_ = both.take_cols(width_, cols);

    const double flops = call_.fmas * flops_per_fma<T>;
    const std::vector<Device*> devices =
        routine_.start_call(gpus_for_batch(flops, bytes(), kMaxGpus)).devices();
    const Temporarily home(state_.home, devices.front());
    Tsqr<T> tsqr = plan(devices);
    routine_.note_start();

    const Real<T> scale = factor(tsqr, devices);
    const ops::Source<T> source = groups().front().source;
    Staging<T>::copy({reduced_.take_rows(0, top_), source}, {}, matrix_.place);
    solve_reduced(scale, false);
    if (call_.long_result != nullptr) {
      Staging<T>::copy({product().take_rows(0, top_), ops::Source<T>::of(short_result_)},
                       call_.long_result->place(), {});
      const Call call(routine_.context(), devices, {});
      const ProgressPart part(state_, halfway(), 1);
      tsqr.multiply();
    }
    for (Index d = 0; d < tsqr.sharers(); ++d)
      state_.count_flops(*devices[d], flops / static_cast<double>(tsqr.sharers()));
  }

 private:
  [[nodiscard]] Bytes bytes() const { return length_ * width_ * size_of<T>; }
  /// The progress once R is known.
  [[nodiscard]] double halfway() const { return call_.long_result == nullptr ? 1 : 0.4; }

  /// The long result, with a row for each row of the tall matrix.
  [[nodiscard]] MatrixBatch<T> product() const {
    if (call_.long_result == nullptr) return {};
    const MatrixBatch<T>& result = call_.long_result->matrices();
    return call_.is_transposed ? result.transposed() : result;
  }

  [[nodiscard]] std::vector<ColumnGroup<T>> groups() const {
    std::vector<ColumnGroup<T>> all;
    for (std::size_t i = 0; i < (call_.joins_right_hand_side ? 2 : 1); ++i) {
      const Input<T> input(routine_, i);
      ColumnGroup<T> group{
          input.source(0), input.cols(), input.argument().place, i, {0, 1, input.rows()}};
      if (is_wide_) {
        group.cols = input.rows();
        std::swap(group.source.row_stride, group.source.col_stride);
        std::swap(group.numbering.per_row, group.numbering.per_col);
      }
      all.push_back(group);
    }
    return all;
  }

  /// Checks that both the blocks and R's problem fit, and otherwise names the larger need.
  [[nodiscard]] Tsqr<T> plan(const std::vector<Device*>& devices) const {
    std::optional<OutOfMemory> refusal;
    try {
      solve_reduced(1, true);
    } catch (const OutOfMemory& error) {
      refusal = error;
    }
    const Call call(routine_.context(), devices, {});
    const Place place = call_.long_result == nullptr ? Place{} : call_.long_result->place();
    Tsqr<T> tsqr(routine_, devices,
                 {groups(),
                  {top_, length_},
                  reduced_.take_rows(top_, width_),
                  {product(), place},
                  short_result_.take_rows(top_, width_),
                  call_.inverts});
    try {
      if (Device* device = tsqr.short_device()) device->refuse(device->held() + tsqr.needed());
    } catch (const OutOfMemory& error) {
      if (!refusal || error.bytes_needed() > refusal->bytes_needed()) throw;
    }
    if (refusal) throw OutOfMemory(*refusal);
    return tsqr;
  }

  /// Returns what the matrix had to be multiplied by.
  Real<T> factor(Tsqr<T>& tsqr, const std::vector<Device*>& devices) const {
    // No column is longer than 2¹⁶ times its largest entry.
    constexpr auto kHeadroom = static_cast<Real<T>>(0x1p-17);
    const Call call(routine_.context(), devices, {});
    const ProgressPart part(state_, 0, halfway());
    try {
      tsqr.factor();
      return 1;
    } catch (const NonFinite&) {
      const bool overflowed = std::ranges::any_of(devices, [](Device* device) {
        return device->status().non_finite.at(Routine::kOverflow).get().has_value();
      });
      if (!call_.inverts || !overflowed) throw;
    }
    tsqr.factor(kHeadroom);
    return kHeadroom;
  }

  /// `a` as a tensor with these batch axes, which are all of length 1.
  static TensorView<T> with_batch_axes(MatrixBatch<T> a, Shape shape) {
    Shape strides(shape.size());
    shape.insert(shape.end(), {a.rows, a.cols});
    strides.insert(strides.end(), {a[0].row_stride(), a[0].col_stride()});
    return tensor_view(a.data, std::move(shape), std::move(strides));
  }

  void solve_reduced(Real<T> scale, bool is_dry_run) const {
    const Shape& batch = routine_.batch().shape();
    std::vector<Argument> arguments = routine_.arguments();
    const auto replace = [&](Argument& argument, MatrixBatch<T> a) {
      argument = Argument(with_batch_axes(a, batch), Form::matrix, argument.name);
    };
    const MatrixBatch<T> r = reduced_.take_cols(0, order_);
    replace(arguments.front(), is_wide_ ? r.transposed() : r);
    if (call_.joins_right_hand_side)
      replace(arguments.at(1), reduced_.take_cols(order_, width_ - order_));

    const MatrixBatch<T> result = call_.is_transposed ? short_result_.transposed() : short_result_;
    const TensorView<T> memory = with_batch_axes(result, batch);
    const Invocation invocation{routine_.context(), {{memory.data, memory.shape, memory.strides}}};
    Routine routine(invocation, dtype_of<T>, std::move(arguments));
    routine.may_use_cpu = false;
    routine.is_dry_run = is_dry_run;
    state_.home->release_scratch();
    const double progress = is_dry_run ? 0 : halfway();
    const ProgressPart resting(state_, progress, progress);
    if (call_.long_result == nullptr) return call_.solve({routine, nullptr, scale});
    const Output<T> output(routine, {result.rows, result.cols});
    call_.solve({routine, &output, scale});
  }

  const TallCall<T>& call_;
  Routine& routine_;
  ContextState& state_;
  const Argument& matrix_;
  bool is_wide_;
  Index length_;
  Index order_;
  /// The columns that are factored.
  Index width_;
  Index top_;
  /// The top block and R, in host memory.
  MatrixBatch<T> reduced_{};
  /// The long result of R's problem, in host memory.
  MatrixBatch<T> short_result_{};
};

}  // namespace

template <Scalar T>
void TallCall<T>::run() const {
  const auto run_whole = [&] { solve({routine, long_result}); };
  RowReduction<T> reduction(*this);
  if (!reduction.is_possible()) return run_whole();

  Attempts attempts(routine);
  const auto run_in_blocks = [&] { reduction.run(); };
  routine.may_use_cpu = false;
  if (reduction.is_preferred() ? attempts.fits(run_in_blocks)
                               : attempts.fits(run_whole) || attempts.fits(run_in_blocks))
    return;
  routine.may_use_cpu = true;
  attempts.finish_with(run_whole);
}

template struct TallCall<float>;
template struct TallCall<double>;
template struct TallCall<Complex64>;
template struct TallCall<Complex128>;

}  // namespace lapilli::tensor
