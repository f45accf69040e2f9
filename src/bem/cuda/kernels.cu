#include "bem/kernels.hpp"
#include "lapilli/kernel.cuh"

namespace lapilli::bem {
namespace {

template <bool kOfField>
struct Functor {
  Influence influence;

  __device__ double operator()(Index row, Index col) const {
    return influence.entry<kOfField>(row, col);
  }
};

}  // namespace

void fill_on_gpu(const Influence& influence, const EntryRequests& requests) {
  (influence.of_field ? device_entries<double>(Functor<true>{influence})
                      : device_entries<double>(Functor<false>{influence}))
      .fill(requests);
}

}  // namespace lapilli::bem
