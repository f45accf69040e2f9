#include <unistd.h>

#include <future>
#include <numeric>

#include "support/cloud.hpp"
#include "support/machine.hpp"
#include "support/matrix.hpp"

namespace lapilli::testing {
namespace {

class HMatrices : public OnPlatform {
 protected:
  /// The checker keeps a record of every byte that is copied.
  [[nodiscard]] static Index points() { return GetParam() == Platform::checked ? 400 : 1500; }
};
LAPILLI_ON_EVERY_PLATFORM(HMatrices);

template <Scalar T>
Kernel kernel_for() {
  return is_complex<T> ? Kernel{.name = "helmholtz", .wavenumber = 3} : Kernel{"laplace"};
}

template <Scalar T>
Dense dense_of(const BlockMatrix<T>& matrix) {
  return Dense::of(matrix.to_dense(), 0);
}

TEST_P(HMatrices, AreWithinToleranceOnAnyNumberOfDevices) {
  unsigned seed = 0;
  for_each_scalar([&]<Scalar T>(T) {
    for (const double tol : {1e-2, sizeof(Real<T>) == 4 ? 1e-6 : 1e-11}) {
      ++seed;
      Machine machine(GetParam(), {.devices = std::array{1, 2, 3, 5}.at(seed % 4)});
      const Cloud targets(points() / 2, 1 + seed % 3, seed);
      const Cloud sources(points(), targets.dimensions, seed + 100);
      const double wavenumber = is_complex<T> ? 3 : 0;
      const auto square =
          HMatrix<T>::from_kernel(machine.context(), sources.view(), kernel_for<T>(), {tol});
      EXPECT_TRUE(square.symmetric());
      EXPECT_LT(relative_error(dense_of(square), dense_kernel(sources, sources, wavenumber)), tol);
      // A wide matrix is made dense through its adjoint.
      const auto wide = HMatrix<T>::from_kernel(machine.context(), targets.view(), sources.view(),
                                                kernel_for<T>(), {tol});
      EXPECT_LT(relative_error(dense_of(wide), dense_kernel(targets, sources, wavenumber)), tol);
    }
  });
}

TEST_P(HMatrices, KeepTheCallersOrderWhereverTheVectorsLie) {
  Machine machine(GetParam(), {.devices = 2});
  const Cloud cloud(points(), 2, 1);
  const Cloud other(points(), 2, 2);
  std::vector<Complex128> diagonal(cloud.count);
  std::iota(diagonal.begin(), diagonal.end(), 1);
  for (const Cloud* sources : {&cloud, &other}) {
    const auto matrix =
        HMatrix<Complex128>::from_kernel(machine.context(), cloud.view(), sources->view(),
                                         kernel_for<Complex128>(), {1e-9, diagonal});
    Dense a = dense_kernel(cloud, *sources, 3);
    for (Index i = 0; i < a.rows; ++i) a(i, i) += diagonal[i];
    const Dense x = Dense::random(a.rows, 3, true, 1);
    for (const bool on_device : {false, true}) {
      for (const bool adjoint : {false, true}) {
        Dense y = x;
        machine.with_bytes(
            std::as_writable_bytes(std::span(y.entries)), on_device, [&](std::byte* data) {
              const auto both = row_major(reinterpret_cast<Complex128*>(data), y.rows, y.cols);
              adjoint ? matrix.rmatvec(both, both) : matrix.matvec(both, both);
            });
        EXPECT_LT(relative_error(y, (adjoint ? a.adjoint() : a) * x), 1e-9);
      }
    }
  }
}

TEST_P(HMatrices, AskACallbackForManyEntriesAtOnce) {
  Machine machine(GetParam(), {.devices = 2});
  const Cloud cloud(points(), 2, 1);
  const Dense a = dense_kernel(cloud, cloud);
  for (const bool symmetric : {false, true}) {
    Index calls = 0;
    Index entries = 0;
    const HostEntries<double> counting = [&](auto rows, auto cols, MatrixView<double> block) {
      ++calls;
      entries += block.rows * block.cols;
      entries_of<double>(a)(rows, cols, block);
    };
    const auto matrix = HMatrix<double>::from_entries(machine.context(), counting, cloud.view(),
                                                      cloud.view(), {.symmetric = symmetric});
    EXPECT_LT(relative_error(dense_of(matrix), a), 1e-6);
    EXPECT_GT(entries, 1000 * calls);
    EXPECT_LT(entries, std::ssize(a.entries) * (symmetric ? 3 : 5) / 4);
  }
}

TEST_P(HMatrices, GiveTheSameBitsWhenBuiltAgainOrLoaded) {
  const Cloud cloud(2 * points(), 2, 1);
  const ScratchFile file(getpid());
  const Dense x = Dense::random(cloud.count, 2, true, 1);
  const auto product = [&](const HMatrix<Complex128>& matrix) {
    return Dense::of(matrix.matvec(tensor_view(x.entries.data(), {x.rows, x.cols})), 0);
  };
  // The cap makes it pack many slabs.
  Machine machine(GetParam(), {.devices = 2, .cap = cloud.count * 4 * kKiB});
  const auto build = [&] {
    return HMatrix<Complex128>::from_kernel(machine.context(), cloud.view(),
                                            kernel_for<Complex128>(), {1e-8});
  };
  const Dense y = product(build());
  build().save(file.path);
  EXPECT_EQ(product(HMatrix<Complex128>::load(machine.context(), file.path)).entries, y.entries);
  for (const int devices : {1, 3}) {
    Machine other(GetParam(), {.devices = devices});
    EXPECT_LT(relative_error(product(HMatrix<Complex128>::load(other.context(), file.path)), y),
              1e-14);
  }
  EXPECT_EQ(saved_type(file.path), ElementType::complex128);
  expect_error<FileError>([&] { HMatrix<double>::load(machine.context(), file.path); },
                          "of complex128, not float64");
}

TEST_P(HMatrices, SolveWithTheirDiagonalBlocks) {
  Machine machine(GetParam(), {.devices = 3});
  const Cloud cloud(points(), 3, 1);
  std::vector<double> diagonal(cloud.count);
  for (Index i = 0; i < cloud.count; ++i) diagonal[i] = 30 * std::pow(20, RandomTable(1, 1)(i) + 1);
  const auto matrix =
      HMatrix<double>::from_kernel(machine.context(), cloud.view(), {"laplace"}, {1e-10, diagonal});
  const Index before = matrix.nbytes();
  const std::vector<double> b(cloud.count, 1);
  const KrylovOptions<double> options{.method = KrylovMethod::cg};
  const auto plain =
      matrix.solve(tensor_view(b.data(), {cloud.count}), options, Preconditioning::none);
  EXPECT_EQ(matrix.nbytes(), before);
  const auto helped = matrix.solve(tensor_view(b.data(), {cloud.count}), options);
  EXPECT_LT(4 * helped.iterations, plain.iterations);
  EXPECT_LT(relative_error(Dense::of(helped.x, 0, true), Dense::of(plain.x, 0, true)), 1e-6);
  EXPECT_GT(matrix.nbytes(), before);
}

TEST(HMatrix, SolvesACovarianceSystemByDefaultOnSeveralThreads) {
  Context context({.devices = "cpu"});
  const Cloud cloud(600, 2, 1);
  std::vector<double> b(cloud.count, 1e-5);
  for (Index i = 0; i < cloud.count; ++i) {
    for (Index j = 0; j < cloud.count; ++j)
      b[i] += std::exp(-std::pow(cloud.distance(i, cloud, j) / 2, 2) / 2);
  }
  const auto matrix =
      HMatrix<double>::from_kernel(context, cloud.view(), {"gaussian", 2.0}, {.diagonal = {1e-5}});
  EXPECT_LT(matrix.tol(), 1e-9);
  const auto solve = [&] {
    return Dense::of(matrix.solve(tensor_view(b.data(), {cloud.count})).x, 0, true);
  };
  auto other = std::async(std::launch::async, solve);
  const Dense x = solve();
  Dense ones(cloud.count, 1);
  std::ranges::fill(ones.entries, 1);
  EXPECT_LT(relative_error(x, ones), 1e-3);
  EXPECT_EQ(other.get().entries, x.entries);
}

TEST_P(HMatrices, LeakNothingWhereverABuildFails) {
  const Cloud cloud(points(), 2, 1);
  Machine machine(GetParam(), {.devices = 2});
  const auto build = [&] {
    return HMatrix<float>::from_kernel(machine.context(), cloud.view(), {"laplace"}, {1e-4});
  };
  int failures = 0;
  for (bool failed = true; failed; failures += failed ? 1 : 0) {
    int allocations = 0;
    for (const auto& device : machine.state().devices()) {
      device->before_allocation = [&](Bytes bytes) {
        if (allocations++ == failures) throw OutOfMemory("no more", bytes, 0);
      };
    }
    try {
      EXPECT_LT(relative_error(dense_of(build()), dense_kernel(cloud, cloud)), 1e-4);
      failed = false;
    } catch (const OutOfMemory&) {
      for (const auto& device : machine.state().devices()) EXPECT_EQ(device->held(), 0);
    }
    for (const auto& device : machine.state().devices()) device->before_allocation = {};
  }
  EXPECT_GT(failures, 10);

  std::vector<double> shares;
  machine.context().set_progress([&](double share) {
    if (shares.empty() || share >= shares.back()) return shares.push_back(share);
    throw std::domain_error("it went back");
  });
  build();
  EXPECT_EQ(shares.back(), 1);
  expect_error<std::domain_error>(build, "it went back");
}

TEST(HFactorizations, SolveWhicheverAllocationFails) {
  const Cloud cloud(1000, 2, 1);
  const std::vector<double> b(cloud.count, 1);
  const auto rhs = tensor_view(b.data(), {cloud.count});
  // The cap leaves no room for a dense factorisation. The sign makes the second matrix indefinite.
  Context context({.devices = "cpu", .memory = "15MiB"});
  Device& device = *ContextAccess::state(context).devices().front();
  for (const double diagonal : {0.01, -3.0}) {
    const auto matrix =
        HMatrix<double>::from_kernel(context, cloud.view(), {"matern", 0.5}, {1e-9, {diagonal}});
    const Dense a = dense_of(matrix);
    const Bytes held = device.held();
    EXPECT_EQ(matrix.factor().is_cholesky(), diagonal > 0);
    EXPECT_LT(matrix.factor().nbytes(), std::ssize(a.entries) * size_of<double>);
    EXPECT_LT(matrix.logdet().error, 1);
    for (const int failing : {1, 5, 20, 30, 40}) {
      matrix.drop_preconditioner();
      int allocations = 0;
      device.before_allocation = [&](Bytes bytes) {
        if (allocations++ == failing) throw OutOfMemory("no more", bytes, 0);
      };
      const Tensor<double> x = matrix.solve(rhs).x;
      device.before_allocation = {};
      EXPECT_LT(relative_error(a * Dense::of(x, 0, true), Dense::of(rhs, 0, true)), 1e-7);
    }
    if (diagonal > 0) {
      EXPECT_EQ(matrix.sample(2, 1).shape, (Shape{cloud.count, 2}));
    }
    matrix.drop_preconditioner();
    EXPECT_EQ(device.held(), held);
  }
}

TEST_P(HMatrices, NameAnEntryThatIsNotFiniteOrNotSymmetric) {
  Machine machine(GetParam());
  Cloud cloud(points(), 1, 1);
  std::ranges::sort(cloud.coordinates);
  Dense a = dense_kernel(cloud, cloud);
  const auto build = [&] {
    HMatrix<float>::from_entries(machine.context(), entries_of<float>(a), cloud.view(),
                                 cloud.view(), {1e-4, {}, true});
  };
  a(2, 3) *= 1.5;
  expect_error<InvalidArgument>(build,
                                "row 3, column 4 (counting from 1) differs from its mirror image");
  a(2, 3) = std::numeric_limits<double>::infinity();
  expect_error<NonFinite>(build, "row 3, column 4 (counting from 1) is NaN or Inf in float32");
  cloud.coordinates = std::vector<double>(cloud.count);
  cloud.coordinates[0] = 1e-100;
  expect_error<NonFinite>(
      [&] { HMatrix<float>::from_kernel(machine.context(), cloud.view(), {"laplace"}); },
      "is NaN or Inf in float32");
}

}  // namespace
}  // namespace lapilli::testing
