#include "hmatrix/preconditioned.hpp"

#include "dense/eigh/driver.hpp"
#include "tensor/host_worker.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::hmatrix {
namespace {

/// CG's step lengths α and β for one vector, which define the tridiagonal matrix of Lanczos's
/// method.
struct Steps {
  std::vector<double> alphas;
  std::vector<double> betas;
};

/// The nodes are the tridiagonal matrix's eigenvalues, and the weights come from the first entries
/// of its eigenvectors (Golub and Welsch, 1969).
GaussRule rule_of(const Steps& steps, double norm) {
  const Index count = std::ssize(steps.alphas);
  std::vector<double> diagonals(2 * count);
  for (Index j = 0; j < count; ++j) {
    diagonals[j] = 1 / steps.alphas[j];
    if (j == 0) continue;
    diagonals[j] += steps.betas[j] / steps.alphas[j - 1];
    diagonals[count + j - 1] = std::sqrt(steps.betas[j]) / steps.alphas[j - 1];
  }
  GaussRule rule{std::vector<double>(count), {}};
  std::vector<double> vectors(count * count);
  const auto batch = [&](std::vector<double>& entries) {
    return MatrixBatch<double>::of(col_major(entries.data(), count, std::ssize(entries) / count));
  };
  tensor::on_host_worker([&](dense::Worker& w) {
    dense::solve_tridiagonal(w, batch(diagonals), {0, count}, batch(rule.nodes), batch(vectors));
  });
  for (Index j = 0; j < count; ++j) rule.weights.push_back(ops::square(norm * vectors[j * count]));
  return rule;
}

}  // namespace

template <Scalar T>
Preconditioned<T>::Preconditioned(Hierarchy& matrix, Collective& ranks, Index columns)
    : call(matrix.blocks->context(), matrix.blocks->devices(), {}),
      space(*call.devices().front(),
            {dtype_of<T>, matrix.blocks->outline().rows, columns, kSlots + 1, 0}),
      matrix_(matrix),
      ranks_(ranks) {
  // That rule sets the constants which linear combinations use.
  space.run(krylov::Randomize{krylov::kRhs});
  space.norm(krylov::kRhs, krylov::kNorm);
  space.run(krylov::Rule{.kind = krylov::Rule::Kind::choose_scale,
                         .step = 0,
                         .tolerance = 0,
                         .roundoff = 0,
                         .arnoldi = {0}});
}

template <Scalar T>
Strided Preconditioned<T>::vectors(Index slot) const {
  return {space.slot(slot),  space.size().rows, space.size().columns, 1,
          space.size().rows, space.place()};
}

template <Scalar T>
std::vector<T> Preconditioned<T>::download(Index slot) {
  const Strided from = vectors(slot);
  std::vector<T> entries(from.entries());
  space.wait();
  tensor::copy_vectors<T>(
      call.state(), tensor::strided(col_major(entries.data(), from.rows, from.cols), {}), from);
  return entries;
}

template <Scalar T>
std::vector<Complex128> Preconditioned<T>::dots(Index x, Index y) {
  space.dot(x, y, krylov::kOtherDot);
  std::vector<Complex128> all;
  for (const krylov::Number dot : space.fetch(krylov::kOtherDot)) all.emplace_back(dot.re, dot.im);
  return all;
}

template <Scalar T>
std::vector<double> Preconditioned<T>::norms(Index slot) {
  space.norm(slot, krylov::kOtherNorm);
  std::vector<double> all;
  for (const krylov::Number norm : space.fetch(krylov::kOtherNorm)) all.push_back(norm.re);
  return all;
}

template <Scalar T>
void Preconditioned<T>::multiply(Index from, Index to) {
  space.wait();
  matrix_.blocks->multiply(call, ranks_, {.x = vectors(from), .y = vectors(to), .reports = false});
  // This lets Ctrl-C stop the call.
  if (call.state().progress) call.state().progress(1);
}

template <Scalar T>
void Preconditioned<T>::solve(Inverse inverse, Index from, Index to) {
  space.wait();
  Factorization::Solver& solver =
      solvers_.try_emplace(inverse, matrix_.factors, inverse).first->second;
  solver.apply<T>(call, ranks_, vectors(from), vectors(to));
}

template <Scalar T>
void Preconditioned<T>::multiply_by_split(Index from, Index to) {
  solve(Inverse::of_adjoint_factor, from, to);
  multiply(to, kSlots);
  solve(Inverse::of_factor, kSlots, to);
}

template <Scalar T>
std::optional<std::vector<GaussRule>> Preconditioned<T>::lanczos(double residual) {
  using namespace krylov;
  constexpr Index kMostSteps = 200;
  const Cycle::Problem problem{
      KrylovMethod::cg, residual, std::bind_front(&Preconditioned::multiply_by_split, this), {}};
  Cycle cycle(space, problem);
  space.run(Randomize{kResidual});
  space.run(Combine{kSolution, kZero});
  space.norm(kResidual, kRhsNorm);
  const std::vector<double> lengths = norms(kResidual);
  cycle.begin();
  std::vector<Steps> steps(lengths.size());
  for (bool is_running = true; is_running;) {
    cycle.iterate();
    const std::span fetched = space.fetch(kAlpha);
    const std::vector alphas(fetched.begin(), fetched.end());
    const std::span betas = space.fetch(kBeta);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (alphas[i].re == 0) continue;
      steps[i].alphas.push_back(alphas[i].re);
      steps[i].betas.push_back(betas[i].re);
      if (std::ssize(steps[i].alphas) > kMostSteps) return {};
    }
    is_running = false;
    for (const Number status : space.fetch(kStatus)) {
      const auto state = static_cast<State>(status.im);
      if (state != State::running && state != State::finished) return {};
      is_running = is_running || state == State::running;
    }
  }
  std::vector<GaussRule> rules;
  rules.reserve(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) rules.push_back(rule_of(steps[i], lengths[i]));
  return rules;
}

template class Preconditioned<float>;
template class Preconditioned<double>;
template class Preconditioned<Complex64>;
template class Preconditioned<Complex128>;

}  // namespace lapilli::hmatrix
