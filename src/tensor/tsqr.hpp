#pragma once

// The QR factorisation of a tall matrix by blocks of rows (TSQR), under a memory cap and on several
// devices. The blocks' triangles are stacked in host memory, and each stack is factored in the same
// way, until one triangle is left.

#include <memory>
#include <vector>

#include "tensor/row_stream.hpp"

namespace lapilli::tensor {

/// A matrix in any memory.
template <class T>
struct PlacedMatrix {
  MatrixBatch<T> entries{};
  Place place{};
};

/// Some columns of a tall matrix, with any strides and in any memory.
template <Scalar T>
struct ColumnGroup {
  ops::Source<T> source;
  Index cols;
  Place place;
  /// For the caller's matrices, the index in DeviceStatus::non_finite and the entries' numbers.
  std::optional<std::size_t> argument{};
  Numbering numbering{};
};

template <Scalar T>
class Tsqr {
 public:
  struct Problem {
    /// The matrix is these rows of the groups, side by side. It is at least twice as high as wide.
    std::vector<ColumnGroup<T>> groups;
    Range rows;
    /// Receives R, in host memory.
    MatrixBatch<T> r;
    /// Receives Q C in `rows`, for a C in host memory. Both are empty if Q is not needed.
    PlacedMatrix<T> product{};
    MatrixBatch<const T> c{};
    /// Whether Q is conjugated in that product.
    bool conjugates_q = false;
  };

  /// Chooses the highest blocks that fit, or else the lowest that are possible.
  Tsqr(const Routine& routine, std::vector<Device*> devices, Problem problem);

  /// A device on which even the lowest blocks do not fit, or null.
  [[nodiscard]] Device* short_device() const { return short_device_; }
  /// The most memory that a device needs.
  [[nodiscard]] Bytes needed() const { return needed_; }
  /// How many of the devices take blocks.
  [[nodiscard]] Index sharers() const { return levels_.front().blocks.devices; }

  /// Finds R, in one pass over the matrix. `scale` multiplies the matrix, and later the product.
  void factor(Real<T> scale = 1);
  /// Forms the product, in a second pass. Q is not stored: each block is factored again, to the
  /// same bits, which takes less time than sending its reflectors to the host and back.
  void multiply();

  /// How many of `available` devices are worth giving a share of such a matrix.
  static Index devices_for(Index rows, Index cols, Index available);

 private:
  /// The matrix, or a stack of triangles.
  struct Level {
    std::vector<ColumnGroup<T>> groups;
    RowBlocks blocks;
    /// Where its own triangles go.
    MatrixBatch<T> stack;
    /// Its Q times `c` goes to `product`.
    PlacedMatrix<T> product;
    MatrixBatch<const T> c;
  };

  [[nodiscard]] bool needs_q() const { return !problem_.c.empty(); }
  /// How many consecutive blocks are folded into one triangle on their device.
  [[nodiscard]] Index run_length() const;
  void lay_out(Index height, dense::Workspace& host);
  void measure();
  [[nodiscard]] Real<T> scale_of(const Level& level) const;
  [[nodiscard]] RowStream<T> stream(const Level& level, typename RowStream<T>::Step work) const;
  [[nodiscard]] RowStream<T> factoring(const Level& level) const;
  [[nodiscard]] RowStream<T> multiplying(const Level& level) const;
  void run(const Level& level, const RowStream<T>& pass, double resting) const;

  const Routine& routine_;
  std::vector<Device*> devices_;
  Problem problem_;
  Index cols_;
  Index height_ = 0;
  Real<T> scale_ = 1;
  std::vector<Level> levels_;
  std::shared_ptr<void> stacks_;
  Device* short_device_ = nullptr;
  Bytes needed_ = 0;
};

}  // namespace lapilli::tensor
