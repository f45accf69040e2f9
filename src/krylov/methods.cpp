// Preconditioned Krylov methods for A x = b, as sequences of vector kernels: conjugate gradients
// (Hestenes and Stiefel, 1952), BiCGStab (van der Vorst, 1992) and restarted GMRES (Saad and
// Schultz, 1986). Their scalar recurrences are in rules.hpp.

#include "krylov/methods.hpp"

namespace lapilli::krylov {
namespace {

using Kind = Rule::Kind;

// The methods' own slots. CG uses p and A p; BiCGStab uses p, v, r̂ and t; GMRES uses the basis.
constexpr Index kDirection = kCommonSlots;
constexpr Index kImage = kCommonSlots + 1;
constexpr Index kShadow = kCommonSlots + 2;
constexpr Index kSecondImage = kCommonSlots + 3;
constexpr Index kBasis = kCommonSlots;

}  // namespace

Index Cycle::slots_for(KrylovMethod method, Index restart) {
  if (method == KrylovMethod::gmres) return kBasis + restart + 1;
  return (method == KrylovMethod::cg ? kImage : kSecondImage) + 1;
}

double Cycle::roundoff() const {
  return with_scalar(space_.size().dtype,
                     []<Scalar T>(T) -> double { return ops::Limits<Real<T>>::kRoundoff; });
}

void Cycle::follow(Kind kind) {
  space_.run(Rule{kind, step_, problem_.tolerance, roundoff(), {space_.size().restart}});
}

Index Cycle::preconditioned(Index slot) {
  if (!problem_.precondition) return slot;
  problem_.precondition(slot, kPreconditioned);
  return kPreconditioned;
}

void Cycle::test_symmetry() {
  const Index u = kResidual;
  const Index v = kDirection;
  space_.run(Randomize{u});
  space_.run(Randomize{v});
  problem_.multiply(v, kImage);
  space_.dot(u, kImage, kDot);
  problem_.multiply(u, kImage);
  space_.dot(kImage, v, kOtherDot);
  space_.norm(kImage, kNorm);
  follow(Kind::test_symmetry);
}

void Cycle::begin() {
  step_ = 0;
  space_.norm(kResidual, kNorm);
  follow(Kind::begin_cycle);
}

void Cycle::iterate() {
  if (problem_.method == KrylovMethod::cg) iterate_cg();
  if (problem_.method == KrylovMethod::bicgstab) iterate_bicgstab();
  if (problem_.method == KrylovMethod::gmres) iterate_gmres();
  ++step_;
}

bool Cycle::is_full() const {
  return problem_.method == KrylovMethod::gmres && step_ == space_.size().restart;
}

void Cycle::end() {
  if (problem_.method != KrylovMethod::gmres) return;
  follow(Kind::gmres_weights);
  space_.run(Combine{kResidual, kZero, kBasis, step_, Arnoldi{space_.size().restart}.weights()});
  space_.add(kSolution, preconditioned(kResidual), kOne);
}

void Cycle::iterate_cg() {
  const Index z = preconditioned(kResidual);
  space_.dot(kResidual, z, kDot);
  follow(Kind::cg_direction);
  space_.run(Combine{kDirection, step_ == 0 ? kZero : kBeta, z, 1});
  problem_.multiply(kDirection, kImage);
  space_.dot(kDirection, kImage, kDot);
  follow(Kind::cg_step);
  space_.add(kSolution, kDirection, kAlpha);
  space_.add(kResidual, kImage, kAlpha, -1);
  space_.norm(kResidual, kNorm);
  follow(Kind::estimate);
}

/// BiCGStab is right-preconditioned, like GMRES, so that it estimates the true residual.
void Cycle::iterate_bicgstab() {
  if (step_ == 0) {
    space_.copy(kShadow, kResidual);
    space_.dot(kShadow, kResidual, kDot);
  }
  follow(Kind::bicgstab_direction);
  if (step_ > 0) space_.add(kDirection, kImage, kOmega, -1);
  space_.run(Combine{kDirection, step_ == 0 ? kZero : kBeta, kResidual, 1});

  const auto advance = [&](Index from, Index image, Index with, Kind rule, Index weight) {
    const Index z = preconditioned(from);
    problem_.multiply(z, image);
    with == kShadow ? space_.dot(with, image, kDot) : space_.dot(image, with, kDot);
    space_.norm(image, kOtherNorm);
    follow(rule);
    space_.add(kSolution, z, weight);
    space_.add(kResidual, image, weight, -1);
  };
  advance(kDirection, kImage, kShadow, Kind::bicgstab_step, kAlpha);
  advance(kResidual, kSecondImage, kResidual, Kind::bicgstab_smoothing, kOmega);
  space_.dot(kShadow, kResidual, kDot);
  space_.norm(kResidual, kNorm);
  follow(Kind::estimate);
}

/// One Arnoldi step by classical Gram-Schmidt, applied twice. That is as stable as modified
/// Gram-Schmidt, and takes only a few large kernels.
void Cycle::iterate_gmres() {
  const Arnoldi names{space_.size().restart};
  const Index known = step_ + 1;
  const Index next = kBasis + known;
  if (step_ == 0) space_.run(Combine{kBasis, kZero, kResidual, 1, kBeta});
  problem_.multiply(preconditioned(next - 1), next);
  for (const Index overlaps : {names.column(step_), names.corrections()}) {
    space_.run(Reduce{kBasis, known, next, overlaps});
    space_.run(Combine{next, kOne, kBasis, known, overlaps, -1});
  }
  space_.norm(next, kNorm);
  follow(Kind::gmres_rotation);
  space_.run(Combine{next, kBeta});
}

}  // namespace lapilli::krylov
