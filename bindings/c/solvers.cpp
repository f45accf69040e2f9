// The C interface to the solvers, factorisations, determinants and samples of compressed matrices.

#include "matrix.hpp"
#include "tensor/views.hpp"

struct lapilli_factors {
  template <class... T>
  using OfTypes = std::variant<lapilli::HFactorization<T>...>;

  lapilli::Context context;
  OfTypes<float, double, lapilli::Complex64, lapilli::Complex128> inside;
};

namespace lapilli::c {
namespace {

KrylovMethod method_of(char letter) {
  return letter == 'G'   ? KrylovMethod::gmres
         : letter == 'B' ? KrylovMethod::bicgstab
         : letter == 'C' ? KrylovMethod::cg
                         : KrylovMethod::automatic;
}

/// Checks a tolerance for which 0 is the default.
std::optional<double> tolerance_of(double tol, Arguments& check) {
  check.skip();
  if (!(tol >= 0 && tol < 1)) check.refuse("tol", "is not between 0 and 1");
  return tol > 0 ? std::optional(tol) : std::nullopt;
}

std::optional<Index> limit_of(Index given, std::string_view name, Arguments& check) {
  return check.size(given, name) > 0 ? std::optional(given) : std::nullopt;
}

template <Scalar T>
const HMatrix<T>& hierarchical(const HMatrix<T>& a, const Arguments& /*check*/) {
  return a;  // NOLINT(bugprone-return-const-ref-from-parameter): the handle owns it
}

template <Scalar T>
const HMatrix<T>& hierarchical(const BlockMatrix<T>& /*a*/, const Arguments& check) {
  check.refuse("matrix", "is not an H-matrix");
}

template <Scalar T>
struct Solvers {
  static Index solve(const lapilli_matrix* matrix, char method, Index nrhs, const T* b, Index ldb,
                     T* x, Index ldx, double tol, Index maxiter, Index* iterations,
                     double* residual) {
    return use<T>(matrix, [&](Context& context, const auto& a, Arguments& check) {
      KrylovOptions<T> options{method_of(check.option(method, "method", "GBCA"))};
      const auto [rhs, solution] = sides_of(a.rows(), a.cols(), nrhs, b, ldb, x, ldx, check);
      options.tol = tolerance_of(tol, check);
      options.maxiter = limit_of(maxiter, "maxiter", check);
      const KrylovResult<T> result = a.solve(tensor_view(rhs), options);
      store(context, solution, result.x);
      report_on(result, iterations, residual);
    });
  }

  static Index solve_with(const lapilli_matrix* matrix, const lapilli_solve_options* given,
                          Index nrhs, const T* b, Index ldb, T* x, Index ldx, Index* iterations,
                          double* residual) {
    const lapilli_solve_options own = given != nullptr ? *given : lapilli_solve_options{};
    return use<T>(matrix, [&]<class Matrix>(Context& context, const Matrix& a, Arguments& check) {
      auto [options, preconditioning] = options_of(own, check);
      check.skip();
      const auto [rhs, solution] = sides_of(a.rows(), a.cols(), nrhs, b, ldb, x, ldx, check);
      if (own.has_guess != 0) options.x0 = tensor_view(MatrixView<const T>(solution));
      KrylovResult<T> result;
      try {
        if constexpr (std::is_same_v<Matrix, HMatrix<T>>) {
          result = a.solve(tensor_view(rhs), options, preconditioning);
        } else {
          if (preconditioning == Preconditioning::block_diagonal)
            throw InvalidArgument("only an H-matrix has a block-diagonal preconditioner");
          result = a.solve(tensor_view(rhs), options);
        }
      } catch (const Unsolved<T>& error) {
        if (x != b) store(context, solution, error.best().x);
        report_on(error.best(), iterations, residual);
        throw;
      }
      store(context, solution, result.x);
      report_on(result, iterations, residual);
    });
  }

  static Index logdet(const lapilli_matrix* matrix, double* value, double* error, T* sign) {
    return use<T>(
        matrix,
        [&](Context&, const auto& a, Arguments& check) {
          const LogDeterminant<T> found = hierarchical(a, check).logdet();
          report(value, found.value);
          report(error, found.error);
          report(sign, found.sign);
        },
        1);
  }

  static Index sample(const lapilli_matrix* matrix, Index count, Index seed, T* x, Index ldx) {
    return use<T>(
        matrix,
        [&](Context& context, const auto& a, Arguments& check) {
          const HMatrix<T>& covariance = hierarchical(a, check);
          check.size(count, "count");
          check.skip();
          const MatrixView<T> samples = check.matrix(x, ldx, "x", a.rows(), count);
          store(context, samples, covariance.sample(count, seed));
        },
        1);
  }

  static Index solve_by_factors(const lapilli_factors* factors, Index nrhs, const T* b, Index ldb,
                                T* x, Index ldx) {
    return guarded([&](Arguments& check) {
      Context context = ContextAccess::share(check.pointer(factors, "factors")->context);
      tensor::collectively(context, kActivity, [&](Collective&) {
        const HFactorization<T>& own = typed(*factors, check);
        const auto [rhs, solution] =
            sides_of(own.order(), own.order(), nrhs, b, ldb, x, ldx, check);
        store(context, solution, own.solve(tensor_view(rhs)));
      });
    });
  }

 private:
  static const HFactorization<T>& typed(const lapilli_factors& factors, const Arguments& check) {
    const auto* const own = std::get_if<HFactorization<T>>(&factors.inside);
    if (own == nullptr)
      check.refuse("factors", fmt::format("is not of the type {}", name_of(dtype_of<T>)));
    return *own;
  }

  /// Checks the five arguments from `nrhs` on.
  static std::pair<MatrixView<const T>, MatrixView<T>> sides_of(Index rows, Index cols, Index nrhs,
                                                                const T* b, Index ldb, T* x,
                                                                Index ldx, Arguments& check) {
    check.size(nrhs, "nrhs");
    const MatrixView<const T> rhs = check.matrix(b, ldb, "b", rows, nrhs);
    return {rhs, check.matrix(x, ldx, "x", cols, nrhs)};
  }

  /// `before` has counted the arguments before the options, whose members all count as the next.
  static std::pair<KrylovOptions<T>, Preconditioning> options_of(const lapilli_solve_options& given,
                                                                 const Arguments& before) {
    Arguments check;
    const auto afresh = [&]() -> Arguments& { return check = before; };
    const auto letter = [&](char option, std::string_view name, std::string_view allowed) {
      return afresh().option(option == 0 ? 'A' : option, name, allowed);
    };
    KrylovOptions<T> options{method_of(letter(given.method, "method", "GBCA"))};
    const char preconditioner = letter(given.preconditioner, "preconditioner", "ADN");
    options.tol = tolerance_of(given.tol, afresh());
    options.maxiter = limit_of(given.maxiter, "maxiter", afresh());
    options.restart = limit_of(given.restart, "restart", afresh());
    if (given.factors != nullptr && given.inverse != nullptr)
      check.refuse("options", "has both factors and an inverse");
    if (given.factors != nullptr) options.preconditioner = typed(*given.factors, check);
    if (given.inverse != nullptr)
      with_typed<T>(*given.inverse, "inverse", check,
                    [&](const BlockMatrix<T>& inverse) { options.preconditioner = inverse; });
    if (given.callback != nullptr) {
      options.callback = [given](Index iteration, double residual) {
        if (const int status = given.callback(iteration, residual, given.user); status != 0)
          throw Failure(fmt::format("the solver's callback returned {}", status),
                        LAPILLI_ERROR_CALLBACK);
      };
    }
    return {std::move(options), preconditioner == 'A'   ? Preconditioning::automatic
                                : preconditioner == 'D' ? Preconditioning::block_diagonal
                                                        : Preconditioning::none};
  }

  static void store(Context& context, MatrixView<T> to, const Tensor<T>& from) {
    tensor::copy_matrix(context, to, row_major(from.data, to.rows, to.cols));
  }

  static void report_on(const KrylovResult<T>& result, Index* iterations, double* residual) {
    report(iterations, result.iterations);
    report(residual, result.residuals.empty() ? 0 : result.residuals.back());
  }
};

}  // namespace
}  // namespace lapilli::c

using lapilli::Index;
using lapilli::c::Arguments;
using lapilli::c::Solvers;

Index lapilli_matrix_factor(const lapilli_matrix* matrix, double tol, lapilli_factors** factors) {
  using namespace lapilli;
  c::report(factors, nullptr);
  return c::guarded([&](Arguments& check) {
    Context context = ContextAccess::share(check.pointer(matrix, "matrix")->context);
    std::unique_ptr<lapilli_factors> made;
    const auto factor = [&](const auto& a) {
      const auto& own = c::hierarchical(a, check);
      const std::optional<double> tolerance = c::tolerance_of(tol, check);
      check.pointer(factors, "factors");
      made =
          std::make_unique<lapilli_factors>(ContextAccess::share(context), own.factor(tolerance));
    };
    tensor::collectively(context, c::kActivity,
                         [&](Collective&) { std::visit(factor, matrix->inside); });
    *factors = made.release();
  });
}

Index lapilli_factors_size(const lapilli_factors* factors, Index* bytes) {
  return lapilli::c::guarded([&](Arguments& check) {
    std::visit([&](const auto& own) { lapilli::c::report(bytes, own.nbytes()); },
               check.pointer(factors, "factors")->inside);
  });
}

void lapilli_factors_destroy(lapilli_factors* factors) { delete factors; }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_SOLVERS(p, T)                                                                     \
  Index lapilli_##p##matrix_solve(const lapilli_matrix* matrix, char method, Index nrhs,          \
                                  const T* b, Index ldb, T* x, Index ldx, double tol,             \
                                  Index maxiter, Index* iterations, double* residual) {           \
    return Solvers<T>::solve(matrix, method, nrhs, b, ldb, x, ldx, tol, maxiter, iterations,      \
                             residual);                                                           \
  }                                                                                               \
  Index lapilli_##p##matrix_solve_with(                                                           \
      const lapilli_matrix* matrix, const lapilli_solve_options* options, Index nrhs, const T* b, \
      Index ldb, T* x, Index ldx, Index* iterations, double* residual) {                          \
    return Solvers<T>::solve_with(matrix, options, nrhs, b, ldb, x, ldx, iterations, residual);   \
  }                                                                                               \
  Index lapilli_##p##matrix_logdet(const lapilli_matrix* matrix, double* value, double* error,    \
                                   T* sign) {                                                     \
    return Solvers<T>::logdet(matrix, value, error, sign);                                        \
  }                                                                                               \
  Index lapilli_##p##matrix_sample(const lapilli_matrix* matrix, Index count, Index seed, T* x,   \
                                   Index ldx) {                                                   \
    return Solvers<T>::sample(matrix, count, seed, x, ldx);                                       \
  }                                                                                               \
  Index lapilli_##p##factors_solve(const lapilli_factors* factors, Index nrhs, const T* b,        \
                                   Index ldb, T* x, Index ldx) {                                  \
    return Solvers<T>::solve_by_factors(factors, nrhs, b, ldb, x, ldx);                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

LAPILLI_SOLVERS(s, float)
LAPILLI_SOLVERS(d, double)
LAPILLI_SOLVERS(c, lapilli_complex_float)
LAPILLI_SOLVERS(z, lapilli_complex_double)
