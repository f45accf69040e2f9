#include "tensor/tsqr.hpp"

#include <ranges>

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/qr/driver.hpp"
#include "runtime/progress_part.hpp"
#include "tensor/host_memory.hpp"

namespace lapilli::tensor {
namespace {

/// Each fold of a block into a triangle adds to that triangle's rounding errors. After this many,
/// it goes to the stack.
constexpr Index kLongestRun = 64;

/// Leaves the reflectors and R in the turn's buffer, and returns their τ in the workspace.
template <Scalar T>
MatrixBatch<T> factor_buffer(const typename RowStream<T>::Turn& turn) {
  using S = dense::Scaling<T>;
  dense::Worker& w = turn.w;
  const auto taus = w.workspace.take<T>(turn.buffer.cols, 1, 1);
  const dense::Exponents scale =
      S::remove(w, turn.is_extreme, turn.buffer, Part::all, S::Each::column, S::Rule::to_one);
  dense::Qr<T>::factor(w, turn.buffer, taus);
  S::apply(w, turn.buffer.take_rows(0, taus.rows), Part::upper, scale);
  return taus;
}

/// Copies from the turn's device, and reports a NaN or Inf as an overflow.
template <Scalar T>
void store_checked(const typename RowStream<T>::Turn& turn, PlacedMatrix<T> to,
                   MatrixBatch<const T> from, ops::Reading reading) {
  const ops::Inspection overflow{&turn.w.status().non_finite.at(Routine::kOverflow)};
  Staging<T>::download(turn.w, {to.entries, ops::Source<T>::of(from), reading, overflow}, to.place,
                       turn.traffic);
}

}  // namespace

template <Scalar T>
Index Tsqr<T>::devices_for(Index rows, Index cols, Index available) {
  const Index least =
      std::max(kRowBlockTuning.rows_per_device, kRowBlockTuning.aspect_per_device * cols);
  return std::clamp<Index>(rows / least, 1, available);
}

template <Scalar T>
Tsqr<T>::Tsqr(const Routine& routine, std::vector<Device*> devices, Problem problem)
    : routine_(routine),
      devices_(std::move(devices)),
      problem_(std::move(problem)),
      cols_(problem_.r.cols) {
  for (Device* device : devices_) {
    device->release_workspace();
    device->release_scratch();
  }
  // A block that is not folded must be higher than its triangle, or the stacks would not shrink.
  const Index lowest = needs_q() ? 2 * cols_ : cols_;
  height_ = std::clamp(std::max(kRowBlockTuning.block_bytes / (cols_ * size_of<T>),
                                kRowBlockTuning.block_aspect * cols_),
                       lowest, problem_.rows.size());
  while (true) {
    dense::Workspace nowhere;
    lay_out(height_, nowhere);
    measure();
    if (short_device_ == nullptr || height_ == lowest) return;
    height_ = std::max(lowest, height_ * 3 / 4);
  }
}

template <Scalar T>
Index Tsqr<T>::run_length() const {
  return needs_q() ? 1 : kLongestRun;
}

template <Scalar T>
void Tsqr<T>::lay_out(Index height, dense::Workspace& host) {
  levels_.clear();
  std::vector<ColumnGroup<T>> groups = problem_.groups;
  Range rows = problem_.rows;
  PlacedMatrix<T> product = problem_.product;
  while (true) {
    const Index devices = devices_for(rows.size(), cols_, std::ssize(devices_));
    const RowBlocks blocks{rows, devices, ceil_div(rows.size(), devices * height)};
    const Index triangles = devices * ceil_div(blocks.per_device, run_length());
    if (triangles == 1) return levels_.push_back({groups, blocks, problem_.r, product, problem_.c});
    rows = {0, triangles * cols_};
    const auto stack = host.take<T>(rows.size(), cols_, 1);
    const auto c = host.take<T>(rows.size(), problem_.c.cols, 1);
    levels_.push_back({groups, blocks, stack, product, c});
    groups = {{ops::Source<T>::of(stack), cols_, {}}};
    product = {c};
  }
}

template <Scalar T>
void Tsqr<T>::measure() {
  short_device_ = nullptr;
  needed_ = 0;
  for (Index d = 0; d < sharers(); ++d) {
    Device& device = *devices_[d];
    dense::MemoryNeeds needs;
    for (const Level& level : levels_) {
      needs.cover(factoring(level).query(device));
      if (needs_q()) needs.cover(multiplying(level).query(device));
    }
    needed_ = std::max(needed_, needs.total());
    if (needs.total() > device.available()) short_device_ = &device;
  }
}

template <Scalar T>
Real<T> Tsqr<T>::scale_of(const Level& level) const {
  return &level == &levels_.front() ? scale_ : 1;
}

template <Scalar T>
RowStream<T> Tsqr<T>::stream(const Level& level, typename RowStream<T>::Step work) const {
  const auto load = [&level, scale = scale_of(level)](const RowStream<T>::Turn& turn) {
    const Range rows = level.blocks.rows_of(turn.block);
    const MatrixBatch<T> block = turn.buffer.take_rows(0, rows.size());
    DeviceStatus& status = turn.w.status();
    Index col = 0;
    for (const ColumnGroup<T>& group : level.groups) {
      StatusFlag* const non_finite =
          group.argument ? &status.non_finite.at(*group.argument) : nullptr;
      ops::Transfer<T> transfer{block.take_cols(col, group.cols),
                                group.source,
                                {},
                                {non_finite, &status.extreme, group.numbering}};
      transfer.source.data += rows.begin * group.source.row_stride;
      transfer.inspection.numbering.first = transfer.number_of(0, rows.begin, 0);
      if (group.cols > 0) Staging<T>::upload(turn.w, transfer, group.place, turn.traffic);
      col += group.cols;
    }
    if (scale != 1) turn.w.template run<T>(ops::MultiplyBy<T>{block, scale});
  };
  return {level.blocks, needs_q() ? 0 : cols_, cols_, load, std::move(work)};
}

/// A block is folded by factoring it together with the triangle of the blocks before it. That goes
/// underneath, so that the sums down a column end with their largest terms.
template <Scalar T>
RowStream<T> Tsqr<T>::factoring(const Level& level) const {
  return stream(level, [this, &level](const RowStream<T>::Turn& turn) {
    constexpr ops::Reading kTriangle{.part = Part::upper, .zero_rest = true};
    const Index per_device = level.blocks.per_device;
    const Index own = turn.block % per_device;
    const Index height = level.blocks.rows_of(turn.block).size();
    const MatrixBatch<T> earlier = turn.buffer.take_rows(height, turn.buffer.rows - height);
    if (own % run_length() == 0) dense::Blas<T>::set_identity(turn.w, earlier, 0);
    factor_buffer<T>(turn);
    const MatrixBatch<T> r = turn.buffer.take_rows(0, cols_);
    const bool ends_run = (own + 1) % run_length() == 0 || own + 1 == per_device;
    if (!ends_run) return dense::Blas<T>::copy(turn.w, turn.next_extra, r, kTriangle);
    const Index run =
        turn.block / per_device * ceil_div(per_device, run_length()) + own / run_length();
    store_checked<T>(turn, {level.stack.take_rows(run * cols_, cols_)}, r, kTriangle);
  });
}

/// conj(Q) C is the conjugate of Q conj(C).
template <Scalar T>
RowStream<T> Tsqr<T>::multiplying(const Level& level) const {
  return stream(level, [this, &level](const RowStream<T>::Turn& turn) {
    dense::Worker& w = turn.w;
    const ops::Reading reading{.conjugate = problem_.conjugates_q};
    const Range rows = level.blocks.rows_of(turn.block);
    const MatrixBatch<T> taus = factor_buffer<T>(turn);
    const auto product = w.workspace.take<T>(rows.size(), level.c.cols, 1);
    const auto c = ops::Source<T>::of(level.c.take_rows(turn.block * cols_, cols_));
    dense::Blas<T>::set_identity(w, product, 0);
    Staging<T>::upload(w, {product.take_rows(0, cols_), c, reading}, {}, turn.traffic);
    dense::Qr<T>::apply(w, turn.buffer, taus, false, product);
    if (scale_of(level) != 1) w.run<T>(ops::MultiplyBy<T>{product, scale_of(level)});
    const MatrixBatch<T> own = level.product.entries.take_rows(rows.begin, rows.size());
    store_checked<T>(turn, {own, level.product.place}, product, reading);
  });
}

/// The stacks are far smaller than the matrix, so the progress rests at `resting` during theirs.
template <Scalar T>
void Tsqr<T>::run(const Level& level, const RowStream<T>& pass, double resting) const {
  const bool is_matrix = &level == &levels_.front();
  const ProgressPart part(ContextAccess::state(routine_.context()), is_matrix ? 0 : resting,
                          is_matrix ? 1 : resting);
  pass.run(routine_, devices_);
}

template <Scalar T>
void Tsqr<T>::factor(Real<T> scale) {
  scale_ = scale;
  dense::Workspace sizing;
  lay_out(height_, sizing);
  stacks_ = allocate_on_host(std::max<Bytes>(sizing.peak_bytes(), 1));
  dense::Workspace host(static_cast<std::byte*>(stacks_.get()), sizing.peak_bytes());
  lay_out(height_, host);
  for (const Level& level : levels_) run(level, factoring(level), 1);
}

template <Scalar T>
void Tsqr<T>::multiply() {
  for (const Level& level : std::views::reverse(levels_)) run(level, multiplying(level), 0);
}

template class Tsqr<float>;
template class Tsqr<double>;
template class Tsqr<Complex64>;
template class Tsqr<Complex128>;

}  // namespace lapilli::tensor
