#pragma once

// Stands for an H-matrix code that knows nothing of Lapilli. Its matrix is 1 / (1 + |i - j|).

#include <cmath>
#include <cstdlib>
#include <vector>

namespace other_code {

inline double entry(int i, int j) { return 1.0 / (1 + std::abs(i - j)); }

/// As a Fortran code would hold it: indices count from 1, and arrays are column-major.
struct Leaf {
  int first_row;
  int first_col;
  int size;
  /// Zero for a dense leaf, whose entries are in `left`. Otherwise the leaf is left × rightᵀ.
  int rank;
  std::vector<double> left{};
  std::vector<double> right{};
};

/// A distant leaf is a Taylor series about its middle row.
inline void fill(Leaf& leaf) {
  const int n = leaf.size;
  const double middle = leaf.first_row + (n - 1) / 2.0;
  const double towards = leaf.first_col > leaf.first_row ? 1 : -1;
  for (int k = 0; k < (leaf.rank > 0 ? leaf.rank : n); ++k) {
    for (int i = 0; i < n; ++i) {
      if (leaf.rank == 0) {
        leaf.left.push_back(entry(leaf.first_row + i, leaf.first_col + k));
        continue;
      }
      const double distance = 1 + std::abs(leaf.first_col + i - middle);
      leaf.left.push_back(std::pow(towards * (leaf.first_row + i - middle) / n, k));
      leaf.right.push_back(std::pow(n / distance, k) / distance);
    }
  }
}

/// The leaves that one process owns, of a matrix whose order is a power of two.
inline std::vector<Leaf> assemble(int order, int process, int processes) {
  std::vector<Leaf> own;
  std::vector<Leaf> pending{{1, 1, order, 0}};
  for (int number = 0; !pending.empty();) {
    Leaf leaf = pending.back();
    pending.pop_back();
    const bool distant = std::abs(leaf.first_row - leaf.first_col) > leaf.size;
    if (!distant && leaf.size > 64) {
      const int half = leaf.size / 2;
      for (const int down : {0, half}) {
        for (const int across : {0, half})
          pending.push_back({leaf.first_row + down, leaf.first_col + across, half, 0});
      }
    } else if (number++ % processes == process) {
      leaf.rank = distant ? 18 : 0;
      fill(own.emplace_back(leaf));
    }
  }
  return own;
}

}  // namespace other_code
