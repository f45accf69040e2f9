#pragma once

// The loop that LU and QR share. Within a slab it is right-looking: factor a panel, and update the
// columns after it. The next panel's columns are updated first, in the urgent lane, so that it is
// factored beside the rest of the update (look-ahead). Between slabs it is left-looking, so that
// each column goes home once.

#include "dense/blas/slabs.hpp"

namespace lapilli::dense {

/// The most columns of B that factor_by_panels() should be given. They stay on one device.
inline constexpr Index kMostCarriedColumns = 32;

/// Cuts a matrix into panels of `width(columns left)`, up to `block`. That is a power of two, which
/// falls towards the end, where the panels' own time exceeds the updates'.
template <class Width>
std::vector<Range> panels_of(Index rows, Index cols, Index block, const Width& width) {
  std::vector<Range> panels;
  for (Index col = 0; col < std::min(rows, cols); col = panels.back().end)
    panels.push_back({col, std::min({rows, cols, col + std::min(block, width(cols - col))})});
  return panels;
}

/// The Method's functions submit tasks for the panel with columns k, and see its rows from k.begin:
///
///   factor(target, panel, k)
///   share(owner, panel, k)    makes a panel of the slab ready for update() on all devices
///   fetch(panel, k)           does that for a panel at home
///   update(target, c)         applies the shared panel to the columns c
///
/// `b` is empty, or a few more columns beside the matrix at home, which get each panel's update.
template <Scalar T, class Method>
void factor_by_panels(Slabs<T>& a, const std::vector<Range>& panels, Method& method,
                      MatrixBatch<T> b) {
  TaskFlow& flow = a.flow();
  const auto held_b = flow.workspace(0).take<T>(b.rows, b.cols, 1, b.layout);
  flow.load(0, held_b, b, a.place());
  for (const Range slab : a.slabs()) {
    a.load(slab);
    for (auto k = panels.begin(); k != panels.end() && k->begin < slab.end; ++k) {
      const auto below = [&](MatrixBatch<T> x) { return x.take_rows(k->begin, x.rows - k->begin); };
      if (k->begin < slab.begin) {
        method.fetch(below(a.home().take_cols(k->begin, k->size())), *k);
      } else {
        method.factor(flow.urgent(a.owner(*k)), below(a[*k]), *k);
        a.store(*k);
        if (k->end == slab.end && b.empty()) break;
        method.share(a.owner(*k), below(a[*k]), *k);
      }
      const bool looks_ahead = flow.is_concurrent() && k + 1 != panels.end();
      const Index begin = std::max(k->end, slab.begin);
      const Index ahead = looks_ahead ? std::clamp((k + 1)->end, begin, slab.end) : begin;
      const auto update = [&](TaskTarget at, MatrixBatch<T> c) { method.update(at, below(c)); };
      a.for_each_part({begin, ahead}, Lane::urgent, update);
      a.for_each_part({ahead, slab.end}, Lane::bulk, update);
      if (k->begin < slab.begin) {
        a.retire_rows(k->end);
      } else if (!b.empty()) {
        update(flow.bulk(0), held_b);
      }
    }
    a.store({std::max(panels.back().end, slab.begin), slab.end});
  }
  flow.store(b, a.place(), 0, held_b);
}

}  // namespace lapilli::dense
