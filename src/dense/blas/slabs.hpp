#pragma once

// A matrix that the devices work on a slab of block columns at a time. The slab is the whole matrix
// if they can hold that, and the caller's own array if one device works in place.

#include "dense/blas/columns.hpp"

namespace lapilli::dense {

/// The widths, in columns, at which a matrix is cut. Each is a multiple of the one before. The
/// first two fix the shapes of the products, and so the rounding.
struct SlabPlan {
  /// A block of the distribution, which is a power of two. No panel is wider.
  Index block;
  /// The columns that the devices update with one task each.
  Index group;
  /// Zero if the only device works in place.
  Index slab = 0;
};

template <Scalar T>
class Slabs {
 public:
  /// `home` is the whole matrix, in `place`. The devices keep its layout.
  Slabs(TaskFlow& flow, MatrixBatch<T> home, Place place, SlabPlan plan)
      : flow_(flow), home_(home), place_(place), plan_(plan) {
    held_.distribution = {is_in_place() ? home.cols : std::min(plan.slab, home.cols), plan.block,
                          flow.device_count()};
    for (int d = 0; d < flow.device_count(); ++d) {
      held_.held.push_back(is_in_place()
                               ? home
                               : flow.workspace(d).take<T>(home.rows, held_.distribution.held_by(d),
                                                           1, home.layout));
    }
  }

  [[nodiscard]] TaskFlow& flow() const { return flow_; }
  [[nodiscard]] MatrixBatch<T> home() const { return home_; }
  [[nodiscard]] Place place() const { return place_; }
  [[nodiscard]] const SlabPlan& plan() const { return plan_; }
  /// No device holds more of a slab's columns.
  [[nodiscard]] Index most_held() const { return held_.distribution.most_held(); }
  [[nodiscard]] bool is_in_place() const { return plan_.slab == 0; }

  /// The first slab is the narrow one, since the devices are idle while it arrives. It takes the
  /// end of their memory, so that the first columns of the second can arrive beside its work.
  [[nodiscard]] std::vector<Range> slabs() const {
    const Index width = held_.distribution.cols;
    const Index spare = (width - 1 - (home_.cols - 1) % width) / plan_.group * plan_.group;
    std::vector<Range> all;
    for (Index end = width - spare; end - width < home_.cols; end += width)
      all.push_back({std::max<Index>(end - width, 0), std::min(end, home_.cols)});
    return all;
  }

  /// Makes `slab` the current one. Each block arrives as soon as its memory is free.
  void load(Range slab) {
    slab_ = slab;
    load(slab, {std::exchange(retired_, 0), home_.rows});
  }

  /// Makes `slab` the current one, and leaves it to the caller to load what it needs.
  void select(Range slab) { slab_ = slab; }

  /// Copies columns of the current slab home, but for their retired rows.
  void store(Range cols) const { store(cols, {retired_, home_.rows}); }

  /// Declares that the current slab's rows above `end` are final. They go home, and the next slab's
  /// take their place, so that less is left to copy between the slabs.
  void retire_rows(Index end) {
    constexpr Index kLeastBlocks = 4;
    if (end - retired_ < kLeastBlocks * plan_.block) return;
    const Range rows{std::exchange(retired_, end), end};
    store(slab_, rows);
    load({slab_.end, std::min(slab_.end + plan_.slab, home_.cols)}, rows);
  }

  /// These two take columns within one block of the current slab.
  [[nodiscard]] int owner(Range cols) const { return held_.owner(within_slab(cols)); }
  [[nodiscard]] MatrixBatch<T> operator[](Range cols) const { return held_[within_slab(cols)]; }

  /// Calls `visit(target, columns)` for each device's part of each group that meets `cols` of the
  /// current slab. In the bulk lane the groups alternate between the queues.
  template <class Visit>
  void for_each_part(Range cols, Lane lane, const Visit& visit) const {
    for_each_piece(cols, plan_.group, [&](Range piece) {
      const auto [begin, end] = within_slab(piece);
      for (int d = 0; d < flow_.device_count(); ++d) {
        const Index count = held_.distribution.before(d, end) - held_.distribution.before(d, begin);
        const int queue = lane == Lane::bulk ? static_cast<int>(piece.begin / plan_.group % 2) : 0;
        if (count > 0)
          visit(TaskTarget{flow_, d, lane, queue}, held_.from(d, begin).take_cols(0, count));
      }
    });
  }

 private:
  /// The column of the matrix that the start of the devices' memory stands for.
  [[nodiscard]] Index origin_of(Range slab) const {
    return slab.begin == 0 ? slab.end - held_.distribution.cols : slab.begin;
  }
  [[nodiscard]] Range within_slab(Range cols) const {
    return {cols.begin - origin_of(slab_), cols.end - origin_of(slab_)};
  }

  template <class Visit>
  static void for_each_piece(Range cols, Index unit, const Visit& visit) {
    for (Index col = cols.begin; col < cols.end; col = round_up(col + 1, unit))
      visit(Range{col, std::min(cols.end, round_up(col + 1, unit))});
  }

  /// Calls `visit(device, held, home)` for `rows` of each block in `cols`, of a slab whose origin
  /// is `first`.
  template <class Visit>
  void for_each_block(Index first, Range cols, Range rows, const Visit& visit) const {
    if (is_in_place()) return;
    for_each_piece(cols, plan_.block, [&](Range block) {
      const Range own{block.begin - first, block.end - first};
      visit(held_.owner(own), held_[own].take_rows(rows.begin, rows.size()),
            home_.block(rows.begin, block.begin, rows.size(), block.size()));
    });
  }

  /// Slabs have a queue of their own, where they do not hold up the panels in queue 0.
  void load(Range slab, Range rows) {
    for_each_block(origin_of(slab), slab, rows,
                   [&](int device, MatrixBatch<T> held, MatrixBatch<T> home) {
                     flow_.load(device, held, home, place_, 1);
                   });
  }

  void store(Range cols, Range rows) const {
    int queue = static_cast<int>(cols.begin / plan_.block % 2);
    for_each_block(origin_of(slab_), cols, rows,
                   [&](int device, MatrixBatch<T> held, MatrixBatch<T> home) {
                     flow_.store(home, place_, device, held, std::exchange(queue, 1 - queue));
                   });
  }

  TaskFlow& flow_;
  MatrixBatch<T> home_;
  Place place_;
  SlabPlan plan_;
  Columns<T> held_;
  Range slab_;
  /// The rows of the current slab that have gone home.
  Index retired_ = 0;
};

/// Brings one factored panel after another to every device. Each has two buffers, so that the next
/// panel arrives while this one is in use.
template <Scalar T>
class PanelRing {
 public:
  /// No panel is larger than `rows` × `cols`.
  PanelRing(TaskFlow& flow, Index rows, Index cols, Layout layout)
      : flow_(flow), turns_(flow.is_concurrent() ? 2 : 1) {
    for (int d = 0; d < flow.device_count(); ++d)
      buffers_.push_back(flow.workspace(d).take<T>(rows, cols, turns_, layout));
  }

  /// Each device's buffer for the next panel.
  [[nodiscard]] std::vector<MatrixBatch<T>> next(Index rows, Index cols) {
    const Index member = turn_++ % turns_;
    std::vector<MatrixBatch<T>> views;
    views.reserve(buffers_.size());
    for (const MatrixBatch<T>& both : buffers_)
      views.push_back(both.members(member, 1).block(0, 0, rows, cols));
    return views;
  }

  /// Copies one device's view to those of the others.
  void broadcast(int sender, const std::vector<MatrixBatch<T>>& views) const {
    for (int d = 0; d < flow_.device_count(); ++d) {
      if (d != sender) flow_.send(d, views[d], sender, views[sender]);
    }
  }

  /// The device that should read the next panel from its home. They take turns.
  [[nodiscard]] int reader() const { return static_cast<int>(turn_ % flow_.device_count()); }

 private:
  TaskFlow& flow_;
  Index turns_;
  std::vector<MatrixBatch<T>> buffers_;
  Index turn_ = 0;
};

}  // namespace lapilli::dense
