#pragma once

#include <vector>

#include "dense/blas/distribution.hpp"
#include "dense/blas/task_flow.hpp"

namespace lapilli::dense {

/// A column-major array of the same shape on each device.
template <class X>
class Replicas {
 public:
  Replicas(TaskFlow& flow, Index rows, Index cols) : flow_(flow) {
    for (int d = 0; d < flow.device_count(); ++d)
      copies_.push_back(flow.workspace(d).take<X>(rows, cols, 1));
  }

  MatrixBatch<X> operator[](int device) const { return copies_.at(device); }

  /// Copies a block from one device to all the others.
  void broadcast(int sender, Range rows, Range cols) const {
    const auto on = [&](int d) {
      return copies_.at(d).block(rows.begin, cols.begin, rows.size(), cols.size());
    };
    for (int d = 0; d < flow_.device_count(); ++d) {
      if (d != sender) flow_.send(d, on(d), sender, on(sender));
    }
  }

 private:
  TaskFlow& flow_;
  std::vector<MatrixBatch<X>> copies_;
};

/// A matrix whose columns are distributed over the devices.
template <class T>
struct Columns {
  Index rows = 0;
  Distribution distribution{};
  std::vector<MatrixBatch<T>> held{};

  /// Allocates it in the devices' workspaces, with an even leading dimension to align the columns.
  static Columns take(TaskFlow& flow, Index rows, const Distribution& distribution) {
    Columns a{rows, distribution};
    for (int d = 0; d < flow.device_count(); ++d) {
      a.held.push_back(flow.workspace(d)
                           .take<T>(round_up(rows, 2), distribution.held_by(d), 1)
                           .take_rows(0, rows));
    }
    return a;
  }

  /// Keeps only the first `cols` columns.
  void truncate(Index cols) {
    distribution.cols = cols;
    for (int d = 0; d < std::ssize(held); ++d) held[d].cols = distribution.held_by(d);
  }

  /// A view of the first rows and columns.
  [[nodiscard]] Columns corner(Index height, Index cols) const {
    Columns view{height, distribution, held};
    view.truncate(cols);
    for (MatrixBatch<T>& own : view.held) own.rows = height;
    return view;
  }

  [[nodiscard]] int owner(Range cols) const { return distribution.owner(cols.begin); }

  /// A view of the columns `cols`, which must all have the same owner.
  [[nodiscard]] MatrixBatch<T> operator[](Range cols) const {
    return from(owner(cols), cols.begin).take_cols(0, cols.size());
  }

  /// The columns that `device` holds, from global column `first` on.
  [[nodiscard]] MatrixBatch<T> from(int device, Index first) const {
    const MatrixBatch<T> all = held.at(device);
    const Index skipped = distribution.before(device, std::min(first, distribution.cols));
    return all.take_cols(skipped, all.cols - skipped);
  }

  /// Makes a block available on `device`: in place if it owns the columns, and otherwise as a copy
  /// in its workspace. The columns must all have the same owner.
  [[nodiscard]] MatrixBatch<T> fetch(TaskFlow& flow, int device, Range of_rows, Range cols) const {
    const MatrixBatch<T> original = (*this)[cols].take_rows(of_rows.begin, of_rows.size());
    if (device == owner(cols)) return original;
    const auto copy = flow.workspace(device).take<T>(original.rows, original.cols, 1);
    flow.send(device, copy, owner(cols), original);
    return copy;
  }
};

/// Brings one block column after another to every device. Each device has two buffers, so that the
/// next block arrives while this one is in use.
template <class T>
class ColumnBroadcast {
 public:
  ColumnBroadcast(TaskFlow& flow, const Columns<T>& a)
      : flow_(flow),
        a_(a),
        buffers_(flow, a.rows, flow.device_count() > 1 ? 2 * a.distribution.width : 0) {}

  /// Returns the block on each device. The columns must all have the same owner.
  [[nodiscard]] std::vector<MatrixBatch<T>> next(Range rows, Range cols) {
    const MatrixBatch<T> original = a_[cols].take_rows(rows.begin, rows.size());
    const Index start = turn_++ % 2 * a_.distribution.width;
    std::vector<MatrixBatch<T>> views(flow_.device_count(), original);
    for (int d = 0; d < flow_.device_count(); ++d) {
      if (d == a_.owner(cols)) continue;
      views[d] = buffers_[d].block(0, start, original.rows, original.cols);
      flow_.send(d, views[d], a_.owner(cols), original);
    }
    return views;
  }

 private:
  TaskFlow& flow_;
  const Columns<T>& a_;
  Replicas<T> buffers_;
  Index turn_ = 0;
};

}  // namespace lapilli::dense
