// The C interface to block matrices and H-matrices. Arguments are checked inside the collective
// call, so that an MPI rank with a bad argument leaves no other rank waiting.

#include <fmt/core.h>

#include <limits>

#include "matrix.hpp"

namespace lapilli::c {
namespace {

template <Scalar T>
struct Matrices {
  using Entries = int (*)(Index, const Index*, Index, const Index*, T*, void*);

  static Index from_leaves(lapilli_context* handle, Index m, Index n, Index count,
                           const lapilli_leaf* leaves, int balance, lapilli_matrix** matrix) {
    return make(handle, matrix, [&](Context& context, Arguments& check) {
      check.size(m, "m");
      check.size(n, "n");
      check.size(count, "count");
      std::vector<Block<T>> blocks;
      for (const lapilli_leaf& leaf : check.list(leaves, "leaves", count)) {
        blocks.push_back(block_of(leaf, std::ssize(blocks)));
      }
      check.skip();
      check.pointer(matrix, "matrix");
      return BlockMatrix<T>(context, m, n, blocks, {balance != 0});
    });
  }

  /// The arguments that only from_entries_plus has.
  struct SparseCorrection {
    Index count;
    const Index* rows;
    const Index* cols;
    const T* values;
  };

  static Index from_entries(lapilli_context* handle, Index m, Index n, Index dim,
                            const double* row_points, const double* col_points, Entries entries,
                            void* user, double tol, int symmetric,
                            const std::optional<SparseCorrection>& plus, lapilli_matrix** matrix) {
    return make(handle, matrix, [&](Context& context, Arguments& check) {
      check.size(m, "m");
      check.size(n, "n");
      check.size(dim, "dim", 1);
      check.pointer(row_points, "row_points", m > 0);
      check.pointer(col_points, "col_points", n > 0);
      check.pointer(entries, "entries");
      check.skip(2);
      if (!(tol > 0 && tol < 1)) check.refuse("tol", "is not between 0 and 1");
      check.skip();
      HMatrixOptions<T> options{.tol = tol, .symmetric = symmetric != 0};
      if (plus) {
        const Index count = check.size(plus->count, "count");
        const auto copy = [&]<class X>(const X* data, std::string_view name) {
          const std::span list = check.list(data, name, count);
          return std::vector<X>(list.begin(), list.end());
        };
        options.plus = {copy(plus->rows, "rows"), copy(plus->cols, "cols"),
                        copy(plus->values, "values")};
      }
      check.pointer(matrix, "matrix");
      return HMatrix<T>::from_entries(context, HostEntries<T>(std::bind_front(fill, entries, user)),
                                      tensor_view(row_points, {m, dim}),
                                      tensor_view(col_points, {n, dim}), options);
    });
  }

  static Index multiply(const lapilli_matrix* matrix, char trans, Index nrhs, const T* x, Index ldx,
                        T* y, Index ldy) {
    return use<T>(matrix, [&](Context&, const BlockMatrix<T>& a, Arguments& check) {
      const bool plain = check.option(trans, "trans", is_complex<T> ? "NC" : "NTC") == 'N';
      check.size(nrhs, "nrhs");
      const auto from = check.matrix(x, ldx, "x", plain ? a.cols() : a.rows(), nrhs);
      const auto to = check.matrix(y, ldy, "y", plain ? a.rows() : a.cols(), nrhs);
      return plain ? a.matvec(from, to) : a.rmatvec(from, to);
    });
  }

 private:
  template <class Build>
  static Index make(lapilli_context* handle, lapilli_matrix** matrix, const Build& build) {
    report(matrix, nullptr);
    return guarded([&](Arguments& check) {
      Context& context = context_of(handle);
      std::unique_ptr<lapilli_matrix> made;
      tensor::collectively(context, kActivity, [&](Collective&) {
        made =
            std::make_unique<lapilli_matrix>(ContextAccess::share(context), build(context, check));
      });
      *matrix = made.release();
    });
  }

  static Block<T> block_of(const lapilli_leaf& leaf, Index number) {
    const auto refuse = [number](std::string_view why) {
      throw InvalidArgument(fmt::format("leaf {} (counting from 0) has {}", number, why));
    };
    const auto factor = [&](const void* data, Index ld, char trans, Index rows, Index cols) {
      const bool transposed = trans == 'T' || trans == 't';
      if (!transposed && trans != 'N' && trans != 'n' && trans != 0)
        refuse("an op that is not 'N' or 'T'");
      return MatrixView<const T>{static_cast<const T*>(data), rows, cols, ld,
                                 transposed ? Layout::row_major : Layout::col_major};
    };
    if (leaf.type != 0 && leaf.type != by_scalar<T>('s', 'd', 'c', 'z'))
      refuse(fmt::format("another type than {}", name_of(dtype_of<T>)));
    if (leaf.rank < LAPILLI_DENSE) refuse("a negative rank, or factors that do not match");
    // A C initialiser that omits the rank sets it to 0, which would silently drop a dense block.
    if (leaf.rank == 0 && leaf.u != nullptr && leaf.v == nullptr)
      refuse("rank 0, and a u but no v: the rank of a dense block is LAPILLI_DENSE");
    const bool dense = leaf.rank == LAPILLI_DENSE;
    Block<T> block{leaf.row, leaf.col,
                   factor(leaf.u, leaf.ldu, leaf.transu, leaf.rows, dense ? leaf.cols : leaf.rank)};
    if (!dense) block.v = factor(leaf.v, leaf.ldv, leaf.transv, leaf.rank, leaf.cols);
    return block;
  }

  static void fill(Entries entries, void* user, std::span<const Index> rows,
                   std::span<const Index> cols, MatrixView<T> block) {
    // Start from NaN, so that an entry that the callback fails to set is not taken for a number.
    std::vector<T> found(rows.size() * cols.size(), std::numeric_limits<Real<T>>::quiet_NaN());
    const int status =
        entries(block.rows, rows.data(), block.cols, cols.data(), found.data(), user);
    if (status != 0) {
      throw Failure(fmt::format("the function of entries returned {}", status),
                    LAPILLI_ERROR_CALLBACK);
    }
    for (Index j = 0; j < block.cols; ++j) {
      for (Index i = 0; i < block.rows; ++i) block(i, j) = found[i + j * block.rows];
    }
  }
};

}  // namespace
}  // namespace lapilli::c

using lapilli::Index;
using lapilli::c::Matrices;

void lapilli_matrix_destroy(lapilli_matrix* matrix) { delete matrix; }

Index lapilli_matrix_size(const lapilli_matrix* matrix, Index* m, Index* n, Index* bytes) {
  using lapilli::c::report;
  return lapilli::c::guarded([&](lapilli::c::Arguments& check) {
    const auto measure = [&](const auto& a) {
      report(m, a.rows());
      report(n, a.cols());
      report(bytes, a.nbytes());
    };
    std::visit(measure, check.pointer(matrix, "matrix")->inside);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_MATRICES(p, T)                                                                   \
  Index lapilli_##p##matrix_from_leaves(lapilli_context* context, Index m, Index n, Index count, \
                                        const lapilli_leaf* leaves, int balance,                 \
                                        lapilli_matrix** matrix) {                               \
    return Matrices<T>::from_leaves(context, m, n, count, leaves, balance, matrix);              \
  }                                                                                              \
  Index lapilli_##p##matrix_from_entries(lapilli_context* context, Index m, Index n, Index dim,  \
                                         const double* row_points, const double* col_points,     \
                                         lapilli_##p##entries entries, void* user, double tol,   \
                                         int symmetric, lapilli_matrix** matrix) {               \
    return Matrices<T>::from_entries(context, m, n, dim, row_points, col_points, entries, user,  \
                                     tol, symmetric, {}, matrix);                                \
  }                                                                                              \
  Index lapilli_##p##matrix_from_entries_plus(                                                   \
      lapilli_context* context, Index m, Index n, Index dim, const double* row_points,           \
      const double* col_points, lapilli_##p##entries entries, void* user, double tol,            \
      int symmetric, Index count, const Index* rows, const Index* cols, const T* values,         \
      lapilli_matrix** matrix) {                                                                 \
    return Matrices<T>::from_entries(context, m, n, dim, row_points, col_points, entries, user,  \
                                     tol, symmetric, {{count, rows, cols, values}}, matrix);     \
  }                                                                                              \
  Index lapilli_##p##matrix_multiply(const lapilli_matrix* matrix, char trans, Index nrhs,       \
                                     const T* x, Index ldx, T* y, Index ldy) {                   \
    return Matrices<T>::multiply(matrix, trans, nrhs, x, ldx, y, ldy);                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

LAPILLI_MATRICES(s, float)
LAPILLI_MATRICES(d, double)
LAPILLI_MATRICES(c, lapilli_complex_float)
LAPILLI_MATRICES(z, lapilli_complex_double)
