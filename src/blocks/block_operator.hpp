#pragma once

#include "blocks/share.hpp"
#include "comm/collective.hpp"
#include "device/call.hpp"

namespace lapilli::blocks {

/// The inside of a BlockMatrix: its shares on this rank's devices, whose context it keeps alive.
class BlockOperator {
 public:
  /// For the body of a collective call. Memory is found for all before any entry is read.
  BlockOperator(Context& context, Collective& ranks, const Outline& outline,
                std::vector<Leaf> leaves, bool balanced);

  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] const Outline& outline() const { return outline_; }
  /// The first holds the whole vectors of a product.
  [[nodiscard]] const std::vector<Device*>& devices() const { return devices_; }
  /// Of all ranks.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] const std::vector<Bytes>& device_bytes() const { return device_bytes_; }

  struct Product {
    /// Null data stands for the identity.
    Strided x;
    Strided y;
    bool adjoint = false;
    bool conjugate_result = false;
  };

  /// For the body of a collective call on devices(). Each of x and y lies on the host, or where the
  /// first device reaches() it. They may overlap if they have one column.
  void multiply(const Call& call, Collective& ranks, const Product& product);

 private:
  class Pass;

  void build(const Call& call, Collective& ranks, std::vector<Leaf> leaves);

  Context context_;
  Outline outline_;
  Index serial_ = 0;
  std::vector<Device*> devices_;
  std::vector<Share> shares_;
  int segments_ = 1;
  /// The most vectors in a pass, on all ranks.
  int width_ = 1;
  /// On the host: room for the input and then the output.
  Buffer mirror_;
  Bytes bytes_ = 0;
  std::vector<Bytes> device_bytes_;
};

}  // namespace lapilli::blocks
