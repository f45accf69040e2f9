// What the tensor level does for every routine: strides, broadcasting, chunks, memory and errors.

#include <lapilli/lapilli.hpp>
#include <numeric>

#include "runtime/gpu.hpp"
#include "support/machine.hpp"
#include "support/reference.hpp"
#include "support/wide.hpp"

namespace lapilli::testing {
namespace {

class Tensors : public OnPlatform {};
INSTANTIATE_TEST_SUITE_P(Cpu, Tensors, ::testing::Values(Platform::cpu));
INSTANTIATE_TEST_SUITE_P(Gpu, Tensors, ::testing::Values(Platform::gpu));

template <class T>
std::vector<T> entries_of(const Tensor<T>& a) {
  std::vector<T> entries(std::reduce(a.shape.begin(), a.shape.end(), Index{1}, std::multiplies{}));
  const Place place = gpu::locate(a.data);
  if (place.on_host()) {
    std::copy_n(a.data, entries.size(), entries.begin());
  } else {
    gpu::back_end().copy_blocking(region_of(col_major(entries.data(), std::ssize(entries), 1), {}),
                                  region_of(col_major(a.data, std::ssize(entries), 1), place));
  }
  return entries;
}

Members<double> positive(Index count, Index n) {
  return {count, [&](Index i) {
            const Dense g = Dense::random(n, n, false, i);
            return g * g.adjoint() + Dense::identity(n);
          }};
}

/// Calls `use` with the address of `storage`, or of a copy on the card.
template <class Use>
void placed(Machine& machine, std::vector<double>& storage, bool on_device, const Use& use) {
  machine.with_bytes(std::as_writable_bytes(std::span(storage)), on_device,
                     [&](std::byte* data) { use(reinterpret_cast<double*>(data)); });
}

TEST_P(Tensors, AnyStridesGiveWhatACopyGives) {
  for (const Index n : {3, 37}) {
    const Index size = n * n;
    std::vector<double> storage =
        Members<double>(1, [&](Index) { return Dense::random(1, 24 * size, false, 1); }).storage;
    const std::vector<double> before = storage;
    const std::vector<std::pair<Index, Shape>> layouts{{0, {3 * size, size, 1, n}},
                                                       {0, {size, 2 * size, n, 1}},
                                                       {0, {12 * size, 4 * size, 4 * n, 2}},
                                                       {6 * size - 1, {-3 * size, -size, -n, -1}},
                                                       {0, {0, size, n, 1}},
                                                       {0, {0, 0, n, 1}},
                                                       {0, {1, 2, 6, 6 * n}},
                                                       {5, {3 * size, size, 1, 1}}};
    for (const std::optional<Bytes> cap : {std::optional<Bytes>{}, std::optional(2 * kMiB)}) {
      Machine machine(GetParam(), {.cap = cap});
      Context cpu({"cpu"});
      for (const auto& [offset, strides] : layouts) {
        const auto strided = tensor_view(storage.data() + offset, {2, 3, n, n}, strides);
        std::vector<double> copy(6 * size);
        for (Index i = 0; i < 6 * size; ++i) {
          copy[i] = strided.at({i / size / 3, i / size % 3, i / n % n, i % n});
        }
        for (const bool on_device : {false, true}) {
          placed(machine, storage, on_device, [&](double* data) {
            for (Context* context : {&machine.context(), &cpu}) {
              const auto expected =
                  qr(*context, tensor_view(copy.data(), strided.shape), QrMode::r);
              const auto r =
                  qr(*context, tensor_view(data + offset, strided.shape, strides), QrMode::r).r;
              EXPECT_EQ(entries_of(r), entries_of(expected.r));
              EXPECT_EQ(gpu::locate(r.data), gpu::locate(data));
            }
          });
        }
      }
    }
    EXPECT_EQ(storage, before);
  }
}

TEST_P(Tensors, BatchAxesBroadcast) {
  Machine machine(GetParam());
  const Members<double> a = positive(2, 4);
  const Members<double> b(3, [](Index i) { return Dense::random(4, 5, false, i); });
  const Tensor<double> x =
      solve(machine.context(), tensor_view(a.storage.data(), {2, 1, 4, 4}), b.view());
  ASSERT_EQ(x.shape, (Shape{2, 3, 4, 5}));
  for (Index i = 0; i < 6; ++i) EXPECT_LT((a[i / 3] * Dense::of(x, i) - b[i % 3]).norm(), 1e-13);

  const Tensor<double> shared =
      solve(machine.context(), tensor_view(a.storage.data(), {4, 4}), b.view());
  for (Index i = 0; i < 3; ++i) EXPECT_LT((a[0] * Dense::of(shared, i) - b[i]).norm(), 1e-13);
  EXPECT_EQ(solve(machine.context(), a.view(), tensor_view(b.storage.data(), {4})).shape,
            (Shape{2, 4}));
}

TEST_P(Tensors, ACapCutsABatchIntoChunksOnEachDevice) {
  const Members<double> a = positive(1001, 9);
  Machine whole(GetParam(), {.cap = kGiB});
  Machine machine(GetParam(), {.devices = 3, .cap = 300 * kKiB});
  std::vector<double> shares;
  machine.context().set_progress([&](double share) { shares.push_back(share); });
  EXPECT_EQ(entries_of(inv(machine.context(), a.view())),
            entries_of(inv(whole.context(), a.view())));
  EXPECT_GE(shares.size(), 3);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  const Stats stats = machine.context().stats();
  EXPECT_EQ(stats.bytes_to_device, 1001 * 81 * 8);
  EXPECT_EQ(stats.bytes_to_host, stats.bytes_to_device);
  for (const double flops : stats.device_flops) EXPECT_NEAR(flops, 333.5 * 2 * 729, 2 * 729);
}

TEST_P(Tensors, TheBytesThatAnErrorAsksForAreEnough) {
  Members<double> a(
      1, [](Index) { return Dense::random(200, 1, false, 1) * Dense::random(1, 150, false, 2); });
  const std::vector<double> before = a.storage;
  const std::vector<double> b(200, 1);
  const auto rank_under = [&](Bytes cap) {
    Machine machine(GetParam(), {.cap = cap});
    return lstsq(machine.context(), overwritable(a.storage.data(), a.shape),
                 tensor_view(b.data(), {200}))
        .rank.at({0});
  };
  const auto error =
      expect_error<OutOfMemory>([&] { rank_under(20 * kKiB); }, "the memory cap allows");
  if (!error) return;
  EXPECT_EQ(error->bytes_allowed(), 20 * kKiB);
  EXPECT_EQ(a.storage, before);
  EXPECT_EQ(rank_under(error->bytes_needed()), 1);
}

TEST_P(Tensors, AnErrorNamesTheFirstBadMember) {
  for (const int devices : {1, 3}) {
    Machine machine(GetParam(), {.devices = devices, .cap = 300 * kKiB});
    Members<double> a = positive(900, 9);
    a.shape = {30, 30, 9, 9};
    for (const Index member : {457, 880}) std::fill_n(&a.storage[member * 81 + 36], 9, 0);
    const auto indefinite = expect_error<NotPositiveDefinite>(
        [&] { cholesky(machine.context(), a.view()); }, "batch member [15, 7]: the matrix is not");
    EXPECT_TRUE(indefinite && indefinite->batch_index() == 457 && indefinite->info() == 5);
    const auto singular =
        expect_error<Singular>([&] { inv(machine.context(), a.view()); }, "singular");
    EXPECT_TRUE(singular && singular->batch_index() == 457);
    const auto zero = lu_factor(machine.context(), a.view()).zero_pivot;
    EXPECT_TRUE(zero && zero->batch_index == 457 && zero->info == 9);

    a.storage[301 * 81 + 9 * 7 + 2] = kNan<double>;
    expect_error<NonFinite>([&] { eigh(machine.context(), a.view()); },
                            "[10, 1]: the matrix has a NaN or Inf in row 8, column 3");
  }
}

TEST_P(Tensors, LargeMatricesAreSlicedOnTheirWay) {
  // Each takes three slices, so a triangle's edge and a NaN fall inside later ones.
  Members<double> a = positive(2, 300);
  Machine machine(GetParam(), {.cap = 2 * kMiB});
  Context cpu({"cpu"});
  const Dense expected = Dense::of(cholesky(cpu, a.view()), 1);
  a.storage[300 * 300 + 250 * 300 + 251] = kNan<double>;
  EXPECT_LT((Dense::of(cholesky(machine.context(), a.view()), 1) - expected).norm(), 1e-10);
  expect_error<NonFinite>([&] { cholesky(machine.context(), a.view(), Triangle::upper); },
                          "[1]: the matrix has a NaN or Inf in row 251, column 252");
}

TEST_P(Tensors, CholeskyStreamsMembersThatDoNotFit) {
  Members<double> a = positive(2, 300);
  const Members<double> b(2, [](Index i) { return Dense::random(300, 2, false, i); });
  Machine machine(GetParam(), {.cap = 600 * kKiB});
  for (const bool on_device : {false, true}) {
    placed(machine, a.storage, on_device, [&](double* data) {
      const auto reversed = tensor_view(data + a.storage.size() - 1, a.shape, {-90000, -300, -1});
      EXPECT_GT(entries_of(cholesky(machine.context(), reversed)).back(), 0);
      const auto x =
          entries_of(solve(machine.context(), tensor_view(data, a.shape), b.view(), {true}));
      EXPECT_LT((a[1] * Dense::of(tensor_view(x.data(), b.shape), 1) - b[1]).norm(), 1e-10);
    });
  }
  a.storage.back() = -1;
  const auto error =
      expect_error<NotPositiveDefinite>([&] { cholesky(machine.context(), a.view()); }, "[1]");
  EXPECT_TRUE(error && error->batch_index() == 1 && error->info() == 300);
}

TEST_P(Tensors, OverwritingTakesTheInputsPlace) {
  Machine machine(GetParam());
  for (const Shape& strides : {Shape{1600, 40, 1}, Shape{1600, 1, 40}}) {
    Members<double> a = positive(3, 40);
    const Tensor<double> expected = cholesky(machine.context(), a.view());
    placed(machine, a.storage, true, [&](double* data) {
      const Tensor<double> l = cholesky(machine.context(), overwritable(data, a.shape, strides));
      EXPECT_EQ(l.data, data);
      EXPECT_EQ(l.strides, strides);
    });
    EXPECT_EQ(tensor_view(a.storage.data(), a.shape, strides).at({2, 39, 5}),
              expected.at({2, 39, 5}));
  }

  Members<double> a = positive(1, 5);
  const std::vector<double> before = a.storage;
  cholesky(machine.context(), overwritable(a.storage.data(), {2, 5, 5}, {0, 5, 1}));
  solve(machine.context(), overwritable(a.storage.data(), a.shape), a.view());
  EXPECT_EQ(a.storage, before);
}

TEST(Results, OutliveTheirContextAndComeFromItsAllocator) {
  const Members<double> a = positive(2, 3);
  std::vector<ResultRequest> requests;
  std::optional<Context> context(ContextOptions{"cpu"});
  const Tensor<double> inverse = inv(*context, a.view());
  context->set_allocator([&](const ResultRequest& request) {
    requests.push_back(request);
    return std::shared_ptr<void>(std::make_shared<double[]>(request.bytes / 8));
  });
  lu_factor(*context, a.view());
  context->set_allocator([](const ResultRequest&) { return nullptr; });
  expect_error<InvalidArgument>([&] { inv(*context, a.view()); }, "the allocator returned");
  context.reset();

  EXPECT_LT((a[1] * Dense::of(inverse, 1) - Dense::identity(3)).norm(), 1e-14);
  ASSERT_EQ(requests.size(), 2);
  EXPECT_EQ(requests[1].shape, (Shape{2, 3}));
  EXPECT_EQ(requests[1].type, ElementType::int64);
}

TEST(Arguments, ThatMakeNoSenseAreRefused) {
  Context context({"cpu"});
  const std::vector<double> ones(64, 1);
  const auto view = [&](Shape shape, Shape strides = {}) {
    return tensor_view(ones.data(), std::move(shape), std::move(strides));
  };
  const auto refused = [](const auto& call, const char* words) {
    expect_error<InvalidArgument>(call, words);
  };
  constexpr Index kHuge = Index{1} << 40;
  refused([&] { inv(context, view({4})); }, "at least two dimensions");
  refused([&] { inv(context, view({2, 3})); }, "not square");
  refused([&] { inv(context, view({-2, -2})); }, "negative size");
  refused([&] { inv(context, view({2, 2}, {1})); }, "2 dimensions but 1 strides");
  refused([&] { inv(context, view({kHuge, kHuge, 2, 2}, {0, 0, 2, 1})); },
          "larger than any memory");
  refused([&] { inv(context, tensor_view<double>(nullptr, {2, 2})); }, "null pointer");
  refused([&] { qr(context, view({kHuge, 1}, {0, 0})); }, "the limit is");
  refused([&] { solve(context, view({2, 2}), view({3})); }, "has 3 entries, but the matrix has 2");
  refused([&] { solve(context, view({2, 2, 2}), view({3, 2, 1})); }, "do not broadcast");
  refused([&] { eigh(context, view({2, 2}), {.subset = {{1, 3}}}); }, "the subset (1, 3)");
  refused([&] { pinv(context, view({3, 2, 2}), {{0.1, 0.2}}); }, "rcond has 2 values");
  refused([&] { lstsq(context, view({2, 2}), view({2}), {kNan<double>}); }, "rcond is NaN");
  const std::vector<Index> pivots{0, 2};
  refused([&] { lu_solve(context, view({2, 2}), tensor_view(pivots.data(), {2}), view({2})); },
          "pivots[1]");
  expect_error<OutOfMemory>([&] { inv(context, view({kHuge, 2, 2}, {0, 2, 1})); }, "on the host");
}

}  // namespace
}  // namespace lapilli::testing
