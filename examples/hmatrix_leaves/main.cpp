// Hands another code's H-matrix leaves to Lapilli, and solves with them.
//
//   mpirun -np 3 hmatrix_leaves

#include <cstdio>
#include <lapilli/lapilli.hpp>
#include <lapilli/mpi.hpp>

#include "other_code.hpp"

namespace {

constexpr int kOrder = 8192;

/// Only views: nothing is copied until the matrix is made.
lapilli::Block<double> block_of(const other_code::Leaf& leaf) {
  const int n = leaf.size;
  lapilli::Block<double> block{leaf.first_row - 1, leaf.first_col - 1};
  block.u = lapilli::col_major(leaf.left.data(), n, leaf.rank > 0 ? leaf.rank : n);
  if (leaf.rank > 0) block.v = lapilli::col_major(leaf.right.data(), n, leaf.rank).transposed();
  return block;
}

lapilli::BlockMatrix<double> hand_over(lapilli::Context& context, int rank, int ranks) {
  const std::vector<other_code::Leaf> leaves = other_code::assemble(kOrder, rank, ranks);
  std::vector<lapilli::Block<double>> blocks;
  blocks.reserve(leaves.size());
  for (const other_code::Leaf& leaf : leaves) blocks.push_back(block_of(leaf));
  return {context, kOrder, kOrder, blocks, {.balance = true}};
}

void solve(int rank, int ranks) {
  lapilli::Context context({.communicator = lapilli::mpi_communicator(MPI_COMM_WORLD)});
  const lapilli::BlockMatrix<double> matrix = hand_over(context, rank, ranks);

  // Every rank has the whole right-hand side, and gets the whole solution.
  const std::vector<double> ones(kOrder, 1);
  const auto [x, iterations, residuals] = matrix.solve(lapilli::tensor_view(ones.data(), {kOrder}),
                                                       {.method = lapilli::KrylovMethod::cg});
  if (rank > 0) return;

  double first_row = 0;
  for (int j = 0; j < kOrder; ++j) first_row += other_code::entry(0, j) * x.data[j];
  std::printf("%d ranks hold %.1f MB; the first is on %s\n", ranks,
              static_cast<double>(matrix.nbytes()) / 1e6, context.devices().front().c_str());
  std::printf("%d iterations, residual %.1e\n", static_cast<int>(iterations), residuals.back());
  std::printf("the exact first row times x is %.5f\n", first_row);
}

}  // namespace

int main(int argc, char** argv) {
  // Lapilli has threads, but only this one calls MPI.
  int support = 0;
  int rank = 0;
  int ranks = 0;
  if (MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &support) != MPI_SUCCESS ||
      MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS ||
      MPI_Comm_size(MPI_COMM_WORLD, &ranks) != MPI_SUCCESS) {
    return 1;
  }
  int status = 0;
  try {
    solve(rank, ranks);
  } catch (const lapilli::Error& error) {
    // It is thrown on every rank, so none is left waiting.
    if (rank == 0) std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  return MPI_Finalize() == MPI_SUCCESS ? status : 1;
}
