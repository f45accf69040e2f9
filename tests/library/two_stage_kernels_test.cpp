// The kernels that are written for a Block, with a GPU's threads, run on the CPU in two opposite
// orders.

#include <memory>

#include "dense/eigh/ops/bulge_chase.hpp"
#include "dense/eigh/ops/jacobi.hpp"
#include "dense/eigh/ops/merge.hpp"
#include "dense/eigh/ops/panel_qr.hpp"
#include "dense/eigh/ops/resident_chase.hpp"
#include "dense/eigh/ops/resident_reduction.hpp"
#include "dense/eigh/ops/small_reduction.hpp"
#include "dense/eigh/ops/sweep_columns.hpp"
#include "dense/eigh/ops/sweep_product.hpp"
#include "dense/eigh/ops/symmetric_product.hpp"
#include "dense/lu/ops/few_columns.hpp"
#include "dense/lu/ops/panel.hpp"
#include "support/fibers.hpp"
#include "support/two_stage.hpp"

namespace lapilli::testing {
namespace {

using ops::kBand;

struct FiberBlock {
  FiberThreads threads;
  int warps;
  int warp = threads.rank / kBand % warps;
  int lane = threads.rank % kBand;
  int index = threads.rank / kBand / warps;
  int count = threads.size / kBand / warps;
  /// Copies into a ring are put off for as long as they may be.
  mutable std::vector<const void*> requests{};

  void sync() const { threads.sync(warps * kBand); }
  [[nodiscard]] bool sync_any(int flag) const { return threads.most(flag, warps * kBand) != 0; }
  void sync_warp() const { threads.sync(kBand); }

  template <class X>
  [[nodiscard]] X from(int other, X x) const {
    return threads.from(other, x, kBand);
  }
  template <class X>
  [[nodiscard]] X shuffle_xor(int distance, X x) const {
    return from(lane ^ distance, x);
  }

  [[nodiscard]] ops::Lanes<FiberThreads> lanes() const { return {threads, kBand}; }

  /// Fibers are not interrupted, so one tag after the value is enough.
  template <class X>
  void send(ops::Message<X>& message, X x, std::uint32_t tag) const {
    std::memcpy(message.words, static_cast<const void*>(&x), sizeof x);
    std::memcpy(tag_of(message), &tag, sizeof tag);
    threads.wake_all();
  }
  template <class X>
  static bool try_receive(ops::Message<X>& message, X& x, std::uint32_t tag) {
    std::memcpy(static_cast<void*>(&x), message.words, sizeof x);
    return std::memcmp(tag_of(message), &tag, sizeof tag) == 0;
  }
  template <class X>
  static std::byte* tag_of(ops::Message<X>& message) {
    return reinterpret_cast<std::byte*>(message.words) + sizeof(X);
  }

  template <class R>
  void post(ops::Packet<R>& to, ops::Packet<R> packet) const {
    to = packet;
    threads.wake_all();
  }
  template <class R>
  static ops::Packet<R> peek(const ops::Packet<R>& from) {
    return from;
  }
  void pause() const { threads.sleep(); }

  template <class X>
  static void fetch(X* to, const X* from) {
    *to = *from;
  }
  static void commit_fetches() {}
  static void await_fetches(int /*all_but*/) {}

  static int take_ticket(int* counter) { return (*counter)++; }
  void publish(int* counter, int value) const {
    *counter = value;
    threads.wake_all();
  }
  void await(const int* counter, int least) const {
    while (*counter < least) threads.sleep();
  }

  template <class Work>
  void sync_grid(int* /*arrivals*/, int /*turn*/, Work meanwhile) const {
    meanwhile();
    threads.sync();
  }

  void multiply(ops::Fragment& c, const ops::Fragment& a, ops::DoublePair b) const {
    ops::multiply_by_shuffles(*this, c, a, b);
  }

  template <class Stage>
  void open(ops::Ring<Stage>& /*ring*/) const {}
  template <class Stage>
  void request(ops::Ring<Stage>& ring, int stage, const Stage* stages, int end) const {
    requests.push_back(stage < end ? stages + stage : nullptr);
    if (warp + lane == 0) std::memset(&ring.slots[stage % ring.kSlots], 0xff, sizeof(Stage));
  }
  template <class Stage>
  void await(ops::Ring<Stage>& ring, int stage) const {
    const auto* const from = static_cast<const Stage*>(requests.at(stage));
    if (warp + lane == 0) ring.slots[stage % ring.kSlots] = *from;
    sync();
  }
  template <class Stage>
  void release(ops::Ring<Stage>& /*ring*/, int /*stage*/) const {}
};

template <class Op>
void run_blocks(const Op& op, int blocks, int warps, bool backwards) {
  std::vector<typename Op::Shared> shared(blocks);
  std::memset(static_cast<void*>(shared.data()), 0xff, blocks * sizeof shared[0]);
  run_team(blocks * warps * kBand, backwards, [&](FiberThreads threads) {
    const FiberBlock block{threads, warps};
    op(block, shared[block.index]);
  });
}

template <Scalar T>
void check_panel(Index rows, bool backwards) {
  Array<T> panel(rows, kBand, 1);
  for (Index i = 0; i < rows; ++i) {
    panel.matrices()(0, i, 3) = 0;
    for (const Index j : {4, 5, 6})
      panel.matrices()(0, i, j) = i < 2 ? panel.matrices()(0, i, 0) : T{1};
  }
  const Dense a = panel.dense();
  Array<T> taus(kBand, 1, 2);
  Array<T> v(rows, kBand, 3);
  Array<T> t(kBand, kBand, 4);
  ops::FactorPanel<T> op{panel.matrices(), taus.matrices(), v.matrices(), t.matrices(), {},
                         nullptr};
  Array<T> exchange(kBand, op.exchanged(), 5);
  op.exchange = exchange.matrices();
  run_blocks(op, op.blocks(), op.kWarps, backwards);

  Dense r = panel.dense();
  for (Index j = 0; j < kBand; ++j) {
    EXPECT_EQ(t.matrices()(0, j, j), taus.entries[j]);
    for (Index i = j + 1; i < rows; ++i) {
      EXPECT_EQ(v.matrices()(0, i, j), panel.matrices()(0, i, j));
      r(i, j) = 0;
    }
  }
  EXPECT_LT(ratio<T>(r - v.dense() * (t.dense() * (v.dense().adjoint() * r)) - a, a.norm()), 2);
  EXPECT_LT(ratio<T>(r.adjoint() * r - a.adjoint() * a, a.norm() * a.norm()), 2);
}

TEST(Blocks, FactorAPanel) {
  for (const bool backwards : {false, true}) {
    check_panel<float>(7, backwards);
    check_panel<Complex128>(300, backwards);
  }
}

template <Scalar T>
void check_lu_panel(Index rows, Index cols, bool backwards) {
  // Small integers make ties, and the zero column a zero pivot.
  Array<T> expected(rows, cols, 1);
  for (T& x : expected.entries) x = std::round(3 * std::real(x));
  for (Index i = 0; i < rows; ++i) expected.matrices()(0, i, 1) = 0;
  Array<T> found = expected;
  std::vector<Index> expected_pivots(cols);
  std::vector<Index> pivots(cols);
  const auto list = [cols](std::vector<Index>& x) {
    return MatrixBatch<Index>::of(col_major(x.data(), cols, 1));
  };
  const ops::FactorLu<T> general{expected.matrices(), list(expected_pivots), 7};
  std::array<std::byte, 64> scratch{};
  ops::Team<ops::OneThread, false> team({}, ops::plan_one_thread(general.needs()), scratch.data());
  general(team, 0);

  using Panel = ops::FactorLuPanel<T>;
  std::vector<typename Panel::Offer> offers(2 * Panel::blocks_for(rows));
  const Panel op{found.matrices(), list(pivots), 7, offers.data()};
  run_blocks(op, op.blocks(), op.kWarps, backwards);
  EXPECT_EQ(pivots, expected_pivots);
  EXPECT_EQ(found.entries, expected.entries);
}

TEST(Blocks, FactorAPanelOfLuAsATeamDoes) {
  for (const bool backwards : {false, true}) {
    check_lu_panel<float>(7, 5, backwards);
    check_lu_panel<double>(530, 32, backwards);
    check_lu_panel<Complex128>(260, 9, backwards);
  }
}

TEST(Blocks, SolveForAFewColumns) {
  constexpr Index kOrder = 300;
  for (const bool upper : {false, true}) {
    Array<Complex128> a(kOrder, kOrder, 1);
    Dense triangle(kOrder, kOrder);
    for (Index j = 0; j < kOrder; ++j) {
      for (Index i = 0; i < kOrder; ++i) {
        Complex128& entry = a.matrices()(0, i, j);
        entry = i == j ? entry + 3.0 : 0.05 * entry;
        if (upper ? i < j : i >= j) triangle(i, j) = upper ? entry : std::conj(entry);
      }
      if (upper) triangle(j, j) = 1;
    }
    Array<Complex128> x(kOrder, upper ? 8 : 3, 2);
    const Dense b = x.dense();
    int tickets = 0;
    std::vector<ops::Message<ops::Number<Complex128>>> solved(x.matrices().entries());
    const ops::SolveFewColumns<Complex128> op{
        a.matrices(), x.matrices(), upper ? Triangle::upper : Triangle::lower, upper, !upper,
        &tickets,     solved.data()};
    run_blocks(op, 2, op.kWarps, upper);
    EXPECT_LT((triangle * x.dense() - b).norm(), 1e-14 * b.norm());
  }
}

Dense from_lower_triangle(Dense a, Index n) {
  for (Index j = 0; j < n; ++j) {
    a(j, j) = std::real(a(j, j));
    for (Index i = 0; i < j; ++i) a(i, j) = std::conj(a(j, i));
  }
  return a;
}

template <Scalar T>
void check_jacobi(Index n, bool of_ones, bool backwards) {
  Array<T> vectors(n, n, 1);
  if (of_ones) std::ranges::fill(vectors.entries, T{1});
  const Dense a = from_lower_triangle(vectors.dense(), n);
  Array<Real<T>> values(n, 1, 2);
  StatusFlag unconverged;
  const ops::JacobiEigh<T> op{vectors.matrices(), values.matrices(), &unconverged};
  run_blocks(op, 1, op.kWarps, backwards);
  EXPECT_FALSE(unconverged.get());
  EXPECT_TRUE(std::is_sorted(values.entries.begin(), values.entries.begin() + n));

  const Dense v = vectors.dense();
  Dense rotated = v.adjoint() * a * v;
  Dense overlaps = v.adjoint() * v;
  for (Index i = 0; i < n; ++i) {
    rotated(i, i) -= values.entries[i];
    overlaps(i, i) -= 1;
  }
  EXPECT_LT(ratio<T>(rotated, a.norm()), 2);
  EXPECT_LT(ratio<T>(overlaps, v.norm()), 2);
}

TEST(Blocks, JacobiEigh) {
  check_jacobi<Complex128>(17, false, false);
  check_jacobi<float>(32, false, true);
  check_jacobi<Complex64>(22, true, false);
}

/// Checks that hetrd's reflectors turn `scale` A into the tridiagonal matrix of `d` and `e`.
template <Scalar T>
void expect_reduction(Dense a, ConstView<T> packed, const T* taus, const Real<T>* d,
                      const Real<T>* e, Real<T> scale) {
  const Index n = a.rows;
  const double norm = a.norm();
  for (Index k = 0; k + 1 < n; ++k) {
    Dense v(n, 1);
    for (Index i = k + 1; i < n; ++i) v(i, 0) = i == k + 1 ? T{1} : packed(i, k);
    Dense tau(1, 1);
    tau(0, 0) = taus[k];
    a = a - a * v * tau * v.adjoint();
    a = a - v * tau.adjoint() * (v.adjoint() * a);
  }
  for (Index k = 0; k < n; ++k) {
    a(k, k) -= d[k] / scale;
    if (k + 1 == n) break;
    a(k + 1, k) -= e[k] / scale;
    a(k, k + 1) -= e[k] / scale;
  }
  EXPECT_LT(ratio<T>(a, norm), 2);
}

template <Scalar T, int kRowsEach>
void check_small_reduction(Index n, Real<T> scale, bool backwards) {
  Array<T> packed(n, n, 1);
  const Dense a = from_lower_triangle(packed.dense(), n);
  for (T& entry : packed.entries) entry *= scale;
  Array<Real<T>> d(n, 1, 2);
  Array<Real<T>> e(n, 1, 3);
  Array<T> taus(n, 1, 4);
  StatusFlag overflow;
  const ops::ReduceInRegisters<T, kRowsEach> op{
      {packed.matrices(), d.matrices(), e.matrices(), taus.matrices(), &overflow}};
  run_blocks(op, 1, op.kWarps, backwards);
  EXPECT_FALSE(overflow.get());
  EXPECT_EQ(e.entries[n - 1], 0);

  for (Index k = 0; k < n; ++k) {
    EXPECT_EQ(packed.matrices()(0, k, k), T{d.entries[k]});
    if (k + 1 < n) {
      EXPECT_EQ(packed.matrices()(0, k + 1, k), T{e.entries[k]});
    }
  }
  expect_reduction<T>(a, packed.matrices()[0], taus.entries.data(), d.entries.data(),
                      e.entries.data(), scale);
}

TEST(Blocks, ReduceInRegisters) {
  for (const bool backwards : {false, true}) {
    check_small_reduction<double, 1>(1, 1, backwards);
    check_small_reduction<float, 1>(32, 0x1p-120F, backwards);
    check_small_reduction<Complex128, 2>(41, 0x1p1015, backwards);
  }
  check_small_reduction<Complex64, 4>(99, 1, false);
}

/// Reduces A in `group` blocks, checks the result, and returns its τ.
template <Scalar T, int kWarps>
std::vector<T> check_resident_reduction(const Dense& a, int group, int cached, bool backwards) {
  using R = Real<T>;
  const Index n = a.rows;
  Array<T> packed(n, n, 1);
  std::vector<double> squares(n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) {
      packed.matrices()(0, i, j) = ops::from_parts<T>(a(i, j).real(), a(i, j).imag());
      if (i > j) squares[j] += std::norm(a(i, j));
    }
  }
  Array<R> diagonals(n, 2, 2);
  std::vector<T> taus(n - 1);
  ops::ResidentReduction<T> op{packed.matrices(),
                               diagonals.matrices(),
                               MatrixBatch<T>::of(col_major(taus.data(), n - 1, 1)),
                               MatrixBatch<double>::of(col_major(squares.data(), n, 1)),
                               group,
                               cached};
  std::vector<ops::Packet<R>> packets(op.packets_needed());
  op.packets = packets.data();
  std::vector shared(group, std::vector(op.shared_bytes(), std::byte{0xff}));
  run_team(group * kWarps * kBand, backwards, [&](FiberThreads threads) {
    const FiberBlock block{threads, kWarps};
    op.template run<kWarps>(block, shared[block.index].data());
  });
  EXPECT_EQ(op.diagonals(0, n - 1, 1), 0);
  expect_reduction<T>(a, op.a[0], taus.data(), op.diagonals.data, &op.diagonals(0, 0, 1), 1);
  return taus;
}

template <Scalar T>
Dense random_hermitian(Index n) {
  return from_lower_triangle(Array<T>(n, n, 1).dense(), n);
}

TEST(Blocks, ResidentReduction) {
  for (const bool backwards : {false, true}) {
    check_resident_reduction<double, 1>(random_hermitian<double>(2), 2, 1, backwards);
    check_resident_reduction<float, 2>(random_hermitian<float>(37), 1, 37, backwards);
    check_resident_reduction<Complex64, 1>(random_hermitian<Complex64>(70), 3, 0, backwards);
    check_resident_reduction<Complex128, 2>(random_hermitian<Complex128>(45), 4, 7, backwards);
  }
}

TEST(Blocks, ResidentReductionKeepsARealMatrixReal) {
  const Dense a = random_hermitian<double>(20);
  for (const Complex128 tau : check_resident_reduction<Complex128, 1>(a, 2, 10, false)) {
    EXPECT_EQ(tau.imag(), 0);
  }
}

TEST(Blocks, ResidentReductionMakesNoReflectorsOfRoundingErrors) {
  for (const Index n : {43, 60, 77}) {
    Dense a(n, n);
    for (Index k = 0; k < n * n; ++k) a(k % n, k / n) = k % n == k / n ? -3 : 1;
    const std::vector<double> taus = check_resident_reduction<double, 1>(a, 1, 0, false);
    EXPECT_LE(std::ranges::count_if(taus, [](double tau) { return tau != 0; }), 3);
  }
}

TEST(Blocks, ResidentReductionFitsAnyCard) {
  for (const auto& [blocks, shared] :
       {std::pair{132, 227 * kKiB}, {1, 64 * kKiB}, {28, 99 * kKiB}}) {
    for (const Index n : {2, 129, 1000, 2500}) {
      for (const Index count : {1, 7, 133, 5000}) {
        ops::ResidentReduction<Complex128> op{
            {nullptr, n, n, n, Layout::col_major, count, 0}, {}, {}, {}};
        const Index at_once = op.fit_to(blocks, shared);
        EXPECT_EQ(at_once > 0, n <= 1000 || shared > 200 * kKiB);
        if (at_once == 0) continue;
        EXPECT_LE(op.shared_bytes(), shared);
        EXPECT_TRUE(op.group == 1 || (op.group <= n && op.group * at_once <= blocks));
      }
    }
  }
}

TEST(Blocks, DeflateAlikeWithAnyLanes) {
  constexpr int kOrder = 150;
  using Merges = ops::Merges<double>;
  // There are runs of equal poles, of distinct ones and of negligible weights.
  std::vector<ops::Pole> sorted;
  std::vector<int> rows;
  for (int i = 0; i < kOrder; ++i) {
    sorted.push_back(
        {i / 40 == 1 ? 40.0 : i - (i % 7 == 3 ? 1.0 : 0.0), i % 5 == 0 || i > 125 ? 1e-20 : 0.05});
    rows.push_back(kOrder - 1 - i);
  }
  const std::vector<double> couplings(kOrder, 0.5);
  const auto deflate = [&](int width, bool backwards) {
    Merges::Summary summary{};
    std::vector<Merges::GivensRotation> rotations(kOrder);
    std::vector<ops::Pole> poles(kOrder);
    std::vector<int> slots(kOrder, -1);
    Merges m{};
    m.level = {kOrder, 2, 2};
    m.couplings = MatrixBatch<const double>::of(col_major(couplings.data(), kOrder, 1));
    m.summaries = &summary;
    m.sorted = sorted.data();
    m.sorted_rows = rows.data();
    m.rotations = rotations.data();
    m.slot_of_row = slots.data();
    m.poles = poles.data();
    run_team(width, backwards, [&](FiberThreads threads) {
      ops::Deflate<double>{{}, m}(ops::Lanes<FiberThreads>{threads, width}, 0, 0);
    });
    EXPECT_TRUE(std::ranges::is_permutation(slots, rows));
    EXPECT_GT(summary.rotations, 32);
    std::vector<double> outcome;
    for (const int slot : slots) {
      outcome.insert(outcome.end(),
                     {1.0 * std::min(slot, summary.kept), poles[slot].value, poles[slot].weight});
    }
    for (const auto [emptied, filled, c, s] : rotations) {
      outcome.insert(outcome.end(), {1.0 * emptied, 1.0 * filled, c, s});
    }
    return outcome;
  };
  EXPECT_EQ(deflate(4, false), deflate(1, false));
  EXPECT_EQ(deflate(32, true), deflate(1, false));
}

TEST(Blocks, ChaseBulges) {
  using Z = Complex128;
  constexpr Index kOrder = 36;
  std::vector<Chase<Z>> runs(2, Chase<Z>(kOrder));
  for (const bool backwards : {false, true}) {
    Chase<Z>& chase = runs.at(backwards ? 1 : 0);
    for (const Range cols : {Range{20, kOrder}, Range{0, 20}}) {
      ops::ChaseBulges<Z> op{
          chase.band.matrices(),
          {kOrder, cols, chase.stored.matrices().take_cols(cols.begin, cols.size())},
          nullptr};
      std::vector<int> counters(op.counter_count());
      op.counters = counters.data();
      run_blocks(op, 1, op.kWarps, backwards);
    }
    chase.expect_reduced();
  }
  EXPECT_EQ(runs[0].band.entries, runs[1].band.entries);
}

template <Scalar T>
void check_resident_chase(Index n, bool backwards) {
  Chase<T> chase(n);
  const ops::Sweeps<T> all{n, {0, n}, chase.stored.matrices()};
  // The plain loops do the middle sweeps, so both must leave the band in the same form.
  for (const Range cols : {Range{n - 9, n}, Range{n / 2, n - 9}, Range{0, n / 2}}) {
    ops::ResidentChase<T> op{chase.band.matrices(), all.part(cols), nullptr};
    std::vector<typename ops::ResidentChase<T>::Mail> mail(op.mail_count());
    op.mail = mail.data();
    if (cols.end == n - 9) {
      with_cpu_kernels<T>([&](auto& cpu) { cpu.chase_bulges(op.band, op.sweeps); });
    } else {
      run_blocks(op, op.blocks(), op.kWarps, backwards);
    }
  }
  chase.expect_reduced();
}

TEST(Blocks, ResidentChase) {
  check_resident_chase<float>(20, false);
  check_resident_chase<double>(133, true);
  check_resident_chase<Complex128>(76, false);
}

template <Scalar T>
void check_bundles(Index n, Index columns, bool backwards) {
  using Bundles = ops::Bundles<T>;
  Chase<T> chase(n);
  chase.run_on_cpu();
  const Range cols{n - 67, n};
  Array<T> expected(n, columns, 3);
  Array<T> z = expected;
  if (n % 2 == 1) z.entries[n] = std::numeric_limits<Real<T>>::quiet_NaN();
  chase.multiply_on_cpu(cols, expected);

  const ops::Sweeps<const T> sweeps{n, cols,
                                    chase.stored.matrices().take_cols(cols.begin, cols.size())};
  const Index end = round_up(sweeps.numbers().end, Bundles::kSweeps);
  const Index groups = end / Bundles::kSweeps;
  const auto run_wavefront = [&](auto op) {
    std::vector<int> counters(op.wavefront.counter_count());
    op.wavefront.counters = counters.data();
    run_blocks(op, static_cast<int>(op.wavefront.blocks()), op.wavefront.warps, backwards);
  };
  Array<T> by_columns = z;
  run_wavefront(ops::ApplySweeps<T>{sweeps, end, by_columns.matrices(),
                                    ops::ApplySweeps<T>::wavefront_for(groups, columns)});
  EXPECT_LT(ratio<T>(by_columns.dense() - expected.dense(), expected.dense().norm()), 1);

  ops::ApplyBundles<T> op{{nullptr, end, groups, n},
                          z.matrices(),
                          ops::ApplyBundles<T>::wavefront_for(groups, columns, 1)};
  std::vector<typename Bundles::Bundle> memory(op.bundles.count());
  op.bundles.data = memory.data();
  for (Index index = 0; index < op.bundles.count(); ++index) {
    run_team(kBand, backwards, [&](FiberThreads threads) {
      ops::MakeBundles<T>{sweeps, op.bundles}(FiberBlock{threads, 1}, index);
    });
  }
  run_wavefront(op);
  EXPECT_LT(ratio<T>(z.dense() - expected.dense(), expected.dense().norm()), 1);
}

TEST(Blocks, MultiplyBySweeps) {
  check_bundles<double>(291, 19, false);
  check_bundles<Complex64>(70, 25, true);
}

template <class R>
void check_symmetric_product(Index n, Index count, bool backwards) {
  Array<R> a(n, n, 1);
  const Dense whole = from_lower_triangle(a.dense(), n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < j; ++i)
      a.matrices()(0, i, j) =
          i / kBand == j / kBand ? a.matrices()(0, j, i) : std::numeric_limits<R>::quiet_NaN();
  }
  Array<R> u(n, kBand, 2);
  Array<R> terms(n, count * kBand, 3);
  const ops::SymmetricProduct<R> op{
      a.matrices(), u.matrices(),
      MatrixBatch<R>::of(terms.matrices().take_cols(0, kBand)[0], count, kBand * n)};
  run_blocks(op, static_cast<int>(op.blocks()), op.kWarps, backwards);
  const Dense expected = whole * u.dense();
  Dense errors = expected;
  for (Index k = 0; k < n * kBand * count; ++k) errors(k % n, k / n % kBand) -= terms.entries[k];
  EXPECT_LT(ratio<R>(errors, expected.norm()), 1);
}

TEST(Blocks, SymmetricProduct) {
  check_symmetric_product<double>(138, 2, false);
  check_symmetric_product<float>(6, 1, true);
  check_symmetric_product<float>(70, 1, true);
}

TEST(Blocks, BisectAlikeWithAnyLanes) {
  Array<double> diagonals(40, 2, 1);
  std::vector<Array<double>> values(2, Array<double>(4, 1, 2));
  for (Index item = 0; item < 4; ++item) {
    ops::Bisect<double>{values[0].matrices(), diagonals.matrices(), 18}(ops::one_lane(), 0, item);
    run_team(8, false, [&](FiberThreads threads) {
      ops::Bisect<double>{values[1].matrices(), diagonals.matrices(), 18}(
          ops::Lanes<FiberThreads>{threads, 8}, 0, item);
    });
  }
  EXPECT_EQ(values[0].entries, values[1].entries);
}

/// D + E, with D graded over `decades` and E small enough that every eigenvalue has all its digits.
template <class R>
void check_graded_counts(double decades, bool rising) {
  constexpr int kOrder = 61;
  std::vector<R> d(kOrder);
  std::vector<R> e(kOrder);
  for (int i = 0; i < kOrder; ++i)
    d[i] = static_cast<R>(std::pow(10.0, decades * ((rising ? i : kOrder - i) / 60.0 - 0.6)));
  for (int i = 0; i + 1 < kOrder; ++i)
    e[i] = i % 13 == 5 ? 0 : std::sqrt(d[i]) * std::sqrt(d[i + 1]) / 3;
  const auto exact_count = [&](long double x) {
    long double pivot = 1;
    int count = 0;
    for (int i = 0; i < kOrder; ++i) {
      pivot = d[i] - x - (i == 0 ? 0 : 1.0L * e[i - 1] * e[i - 1] / pivot);
      count += pivot < 0 ? 1 : 0;
    }
    return count;
  };
  std::vector<R> both = d;
  both.insert(both.end(), e.begin(), e.end());
  const auto diagonals = MatrixBatch<R>::of(col_major(both.data(), kOrder, 2));
  for (int index = 0; index < kOrder; ++index) {
    R value = 0;
    ops::Bisect<R>{MatrixBatch<R>::of(col_major(&value, 1, 1)), diagonals, index}(ops::one_lane(),
                                                                                  0, 0);
    const long double slack = 8 * std::numeric_limits<R>::epsilon();
    EXPECT_LE(exact_count(value * (1 - slack)), index) << decades << " decades";
    EXPECT_GT(exact_count(value * (1 + slack)), index) << decades << " decades";
  }
}

TEST(Blocks, BisectionKeepsTheDigitsOfTinyEigenvalues) {
  for (const bool rising : {false, true}) {
    for (const double decades : {0.0, 3.0, 10.0, 24.0}) check_graded_counts<float>(decades, rising);
    for (const double decades : {0.0, 20.0, 60.0, 180.0})
      check_graded_counts<double>(decades, rising);
  }
}

}  // namespace
}  // namespace lapilli::testing
