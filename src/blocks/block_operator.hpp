#pragma once

#include <atomic>

#include "blocks/shard.hpp"
#include "comm/collective.hpp"
#include "lapilli/krylov.hpp"
#include "runtime/call.hpp"

namespace lapilli::blocks {

/// Permutations from stored rows and columns to the caller's. Empty `cols` means the same as
/// `rows`.
struct Orders {
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> cols;

  [[nodiscard]] const std::vector<std::int32_t>& of(bool columns) const {
    return columns && !cols.empty() ? cols : rows;
  }
  [[nodiscard]] Bytes bytes() const {
    return (std::ssize(rows) + std::ssize(cols)) * size_of<std::int32_t>;
  }
};

/// Opens a call on devices that suit about `bytes` of blocks per rank, read from `places`.
std::unique_ptr<Call> call_for_blocks(Context& context, Dtype dtype, std::span<const Place> places,
                                      Bytes bytes);

/// Implements BlockMatrix. It holds a shard on each of this rank's devices, and keeps their context
/// alive.
class BlockOperator {
 public:
  /// Must run inside a collective call. All memory is allocated before any entry is read.
  BlockOperator(Context& context, Collective& ranks, const Outline& outline,
                std::vector<Leaf> leaves, bool balanced);
  /// Builds from each device's slabs, which are filled or else unallocated. Also collective.
  BlockOperator(Context& context, const Call& call, Collective& ranks, const Outline& outline,
                std::vector<std::vector<Slab>> slabs, std::shared_ptr<const Orders> orders);

  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] const Outline& outline() const { return outline_; }
  /// Identifies the matrix: it is equal on all ranks, and differs between their matrices.
  [[nodiscard]] Index serial() const { return serial_; }
  /// The first device holds the whole input and output vectors of a product.
  [[nodiscard]] const std::vector<Device*>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<Shard>& shards() const { return shards_; }
  /// Null if the rows and columns are in the caller's order.
  [[nodiscard]] const std::shared_ptr<const Orders>& orders() const { return orders_; }
  /// The memory that the matrix takes, summed over all ranks.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] const std::vector<Bytes>& device_bytes() const { return device_bytes_; }

  /// Estimates of ‖A⁻¹‖, which are known only for a covariance matrix.
  [[nodiscard]] const std::optional<InverseNorm>& inverse_norm() const { return inverse_norm_; }
  void set_inverse_norm(InverseNorm norm) { inverse_norm_ = norm; }

  /// Counts memory that is kept with this matrix: `total` over all ranks, and `on_devices` on this
  /// rank's first devices. A `sign` of -1 takes it off again.
  void count(Bytes total, std::span<const Bytes> on_devices, int sign);

  struct Product {
    /// If its data is null, x is the identity.
    Strided x;
    Strided y;
    bool adjoint = false;
    bool conjugate_result = false;
    /// Whether the product reports its progress as the call's.
    bool reports = true;
  };

  /// Must run inside a collective call on devices(). Each of x and y is on the host, or in memory
  /// that the first device reaches(). They may overlap if they have one column.
  void multiply(const Call& call, Collective& ranks, const Product& product);

 private:
  class Pass;

  void build(const Call& call, Collective& ranks, std::vector<std::vector<Slab>> slabs);
  void choose_width(Collective& ranks);
  /// Returns the bytes that the permutations take on that device.
  Bytes copy_orders_to_first_device();
  /// Returns the row or column permutation, in the first device's memory or in the host's.
  [[nodiscard]] const std::int32_t* order(bool of_cols, bool on_device) const;

  Context context_;
  Outline outline_;
  std::shared_ptr<const Orders> orders_;
  std::optional<InverseNorm> inverse_norm_;
  Index serial_ = 0;
  std::vector<Device*> devices_;
  std::vector<Shard> shards_;
  int segments_ = 1;
  /// The most vectors that one pass multiplies. All ranks have the same value.
  int width_ = 1;
  /// Host staging memory for a product's input, followed by its output.
  Buffer mirror_;
  std::array<Buffer, 2> orders_on_device_;
  /// Atomic, as one thread may read it while another adds a preconditioner.
  std::atomic<Bytes> bytes_ = 0;
  std::vector<Bytes> device_bytes_;
};

}  // namespace lapilli::blocks
