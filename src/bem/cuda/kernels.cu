#include "bem/kernels.hpp"
#include "lapilli/kernel.cuh"

namespace lapilli::bem {
namespace {

template <Quantity kQuantity>
struct Functor {
  Influence influence;

  __device__ double operator()(Index row, Index col) const {
    return influence.entry<kQuantity>(row, col);
  }
};

void fill_on_gpu(const Influence& influence, const EntryRequests& requests) {
  with_quantity(influence.quantity, [&]<Quantity kQuantity>() {
    device_entries<double>(Functor<kQuantity>{influence}).fill(requests);
  });
}

}  // namespace

const GpuFunctions kCudaFunctions{fill_on_gpu};

}  // namespace lapilli::bem
