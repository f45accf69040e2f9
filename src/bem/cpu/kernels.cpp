#include "bem/kernels.hpp"

#include "runtime/cpu/parallel.hpp"

namespace lapilli::bem {
namespace {

/// Full inlining lets the compiler drop the field or the potential, whichever is not needed.
template <Quantity kQuantity>
[[gnu::flatten]] void fill(const Influence& influence, const EntryRequest& request) {
  const MatrixView<double> block{static_cast<double*>(request.entries), request.row_count,
                                 request.col_count, request.ld, request.layout};
  for (Index j = 0; j < block.cols; ++j) {
    for (Index i = 0; i < block.rows; ++i)
      block(i, j) = influence.entry<kQuantity>(request.rows[i], request.cols[j]);
  }
}

}  // namespace

void fill_on_cpu(const Influence& influence, const EntryRequests& requests) {
  constexpr Index kWorkForEachEntry = 64;
  const Index work = requests.count * requests.most_entries * kWorkForEachEntry;
  cpu::for_each_index(requests.count, work, [&](Index number) {
    with_quantity(influence.quantity,
                  [&]<Quantity kQuantity> { fill<kQuantity>(influence, requests.list[number]); });
  });
}

}  // namespace lapilli::bem
