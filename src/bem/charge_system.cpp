#include "bem/charge_system.hpp"

#include <numbers>

#include "hmatrix/solve.hpp"
#include "runtime/progress_part.hpp"

namespace lapilli::bem {

double moment_of(const Boundary& boundary, const mesh::Cell& cell, double area) {
  return boundary.jump_of(cell) * area / (4 * std::numbers::pi * kDipoleLength);
}

Table unit_moments(const Boundary& boundary, std::span<const mesh::Cell> cells,
                   const Layers& layers) {
  Table moments(layers.size(), 1);
  for (Index i = 0; i < layers.size(); ++i)
    moments(i, 0) = moment_of(boundary, cells[i], layers.areas()[i]);
  return moments;
}

ChargeSystem::ChargeSystem(const BemProblem& electrodes, std::span<const mesh::Cell> cells,
                           double tolerance)
    : electrodes_(electrodes),
      cells_(cells),
      tolerance_(tolerance),
      layers_(electrodes.boundary, cells, electrodes.frame),
      permittivities_(permittivities_at(layers_.centroids())),
      matrix_(build()),
      matrix_bytes_(matrix_.nbytes()) {}

std::vector<double> ChargeSystem::permittivities_at(std::span<const Vector> places) const {
  const Boundary& boundary = electrodes_.boundary;
  std::vector<double> permittivities(places.size(), 1);
  if (!boundary.has_interfaces()) return permittivities;

  // With φ = 1 everywhere, the integral equation gives ε(x) = 1 + Σ Δε Ω / 4π. Flat cells subtend
  // the same solid angle as their root, so the roots suffice.
  std::vector<mesh::Cell> interfaces = boundary.has_curved_interfaces()
                                           ? std::vector(cells_.begin(), cells_.end())
                                           : boundary.root_cells();
  std::erase_if(interfaces, [&](const mesh::Cell& cell) { return !boundary.is_interface(cell); });
  const Layers layers(boundary, interfaces, electrodes_.frame);
  const Table moments = unit_moments(boundary, interfaces, layers);
  const ProgressPart none(ContextAccess::state(electrodes_.context), 0, 0);
  const Table jumps =
      influence_of(electrodes_.context, electrodes_.ranks,
                   {layers, places, Quantity::mixed_potential, tolerance_}, moments);
  for (Index i = 0; i < jumps.rows; ++i) permittivities[i] += jumps(i, 0);
  return permittivities;
}

HMatrix<double> ChargeSystem::build() const {
  const Boundary& boundary = electrodes_.boundary;
  InfluenceMatrix wanted{layers_, layers_.centroids(), Quantity::potential, tolerance_};
  if (boundary.has_interfaces()) {
    wanted.quantity = Quantity::mixed_potential;
    wanted.diagonal.resize(cells_.size());
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (boundary.is_interface(cells_[i]))
        wanted.diagonal[i] =
            -permittivities_[i] / moment_of(boundary, cells_[i], layers_.areas()[i]);
    }
  }
  hmatrix::Hierarchy hierarchy = compress(electrodes_.context, electrodes_.ranks, wanted);
  device_ = hierarchy.blocks->devices().front();
  return std::move(hierarchy).wrapped<double>();
}

Table ChargeSystem::right_hand_side(const Table& potentials, bool transposed) const {
  Table b(layers_.size(), potentials.cols);
  for (Index i = 0; i < b.rows; ++i) {
    if (electrodes_.boundary.is_interface(cells_[i])) continue;
    const Index conductor = electrodes_.boundary.group_of(cells_[i]);
    for (Index j = 0; j < b.cols; ++j)
      b(i, j) = potentials(conductor, j) * (transposed ? 1 : permittivities_[i]);
  }
  return b;
}

Table ChargeSystem::solve(const Table& potentials) {
  return run_gmres(right_hand_side(potentials, false), false);
}

Table ChargeSystem::solve_transposed(const Table& potentials) {
  return run_gmres(right_hand_side(potentials, true), true);
}

Table ChargeSystem::run_gmres(const Table& b, bool transposed) {
  // GMRES needs a long basis on slivers. As many cases are solved together as the memory for such
  // bases allows.
  constexpr Index kLongBasis = 150;
  const Index n = b.rows;
  const Bytes capacity = std::ranges::min(
      electrodes_.ranks.gather(std::array{std::min(device_->available() / 2, 4 * kGiB)}));
  const Index vectors = capacity / (n * size_of<double>);
  const Index together = std::clamp<Index>(vectors / kLongBasis, 1, b.cols);

  // The density's error is the residual times a condition number that grows with the mesh.
  const KrylovOptions<double> options{.tol = std::max(tolerance_ / 10, 1e-12)};
  Table x(n, b.cols);
  for (Index begin = 0; begin < b.cols; begin += together) {
    const Index count = std::min(together, b.cols - begin);
    const auto share = [&](Index done) {
      return static_cast<double>(done) / static_cast<double>(b.cols);
    };
    const ProgressPart part(ContextAccess::state(electrodes_.context), share(begin),
                            share(begin + count));
    const TensorView<double> some{b.values.data() + begin, {n, count}, {b.cols, 1}};
    const KrylovResult<double> solved =
        hmatrix::solve(matrix_, some, options, Preconditioning::automatic, transposed);
    for (Index i = 0; i < n; ++i) std::copy_n(solved.x.data + i * count, count, &x(i, begin));
    iterations = std::max(iterations, solved.iterations);
    residual = std::max(residual, solved.residuals.back());
  }
  return x;
}

Table ChargeSystem::residuals(const Table& potentials, const Table& x) const {
  Table result = right_hand_side(potentials, false);
  Table product(x.rows, x.cols);
  matrix_.matvec(x.view(), product.view());
  std::ranges::transform(result.values, product.values, result.values.begin(), std::minus{});
  return result;
}

Table ChargeSystem::residuals_within(std::span<const Index> cells, const Table& potentials,
                                     const Table& x) const {
  const Boundary& boundary = electrodes_.boundary;
  std::vector<mesh::Cell> quarters;
  for (const Index cell : cells) cells_[cell].split(cells_[cell].all_cuts(), quarters);
  const std::vector<Vector> places = Layers(boundary, quarters, electrodes_.frame).centroids();
  const std::vector<double> permittivities = permittivities_at(places);
  const Quantity quantity =
      boundary.has_interfaces() ? Quantity::mixed_potential : Quantity::potential;
  Table result = influence_of(electrodes_.context, electrodes_.ranks,
                              {layers_, places, quantity, tolerance_}, x);
  for (Index i = 0; i < result.rows; ++i) {
    const Index number = cells[i / 4];
    const mesh::Cell& cell = cells_[number];
    for (Index j = 0; j < result.cols; ++j) {
      const double potential =
          boundary.is_interface(cell)
              ? x(number, j) / moment_of(boundary, cell, layers_.areas()[number])
              : potentials(boundary.group_of(cell), j);
      result(i, j) = permittivities[i] * potential - result(i, j);
    }
  }
  return result;
}

}  // namespace lapilli::bem
