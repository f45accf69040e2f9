#include "bench/block_cases.hpp"

#include <fmt/core.h>

#include <chrono>
#include <numeric>
#include <utility>

#include "bench/sphere_blocks.hpp"

namespace lapilli::bench {
namespace {

constexpr Index kMany = 8;

double median_seconds(const std::function<void()>& work) {
  const double once = seconds_for(work);
  std::vector<double> times(static_cast<std::size_t>(std::clamp(0.3 / once, 5.0, 51.0)));
  for (double& time : times) time = seconds_for(work);
  return median(times);
}

/// Counts both the read and the write.
double copy_bandwidth(Rig& rig, std::span<const std::byte> data) {
  const Bytes bytes = std::min(std::ssize(data), 2 * kGiB);
  const Buffer from = rig.allocate(bytes);
  const Buffer to = rig.allocate(bytes);
  Rig::copy(from.get(), data.data(), bytes);
  return 2 * static_cast<double>(bytes) /
         median_seconds([&] { Rig::copy(to.get(), from.get(), bytes); });
}

template <Scalar T>
class BlockBench {
 public:
  BlockBench(Index n, Context& context, Rig& rig, const Row& common)
      : n_(n), context_(context), rig_(rig), common_(common), source_(n), x_(n), w_(n) {
    for (Index i = 0; i < n; ++i) {
      x_[i] = random_entry<T>(RandomTable(2, 0), i);
      w_[i] = random_entry<T>(RandomTable(2, 1), i);
    }
    form_ = source_.form(w_, x_);
  }

  std::vector<Row> run() {
    const bool on_host = rig_.place().on_host();
    const Rate ceiling = on_host ? Rate{"read", read_bandwidth(source_.bytes())}
                                 : Rate{"copy", copy_bandwidth(rig_, source_.bytes())};
    // This one loads the kernels.
    const BlockMatrix<T> small(context_, n_, n_, {source_.blocks().back()});
    std::optional<BlockMatrix<T>> made;
    const double planning = seconds_for([&] { made.emplace(context_, n_, n_, source_.blocks()); });
    const BlockMatrix<T>& matrix = made.value();

    const Row one = add_product("product", matrix, false, 1, ceiling);
    const Rate single{"product", one.bytes_per_second};
    add_product("8 vectors", matrix, false, kMany, single);
    add_product("adjoint", matrix, true, 1, single);
    const std::vector<Bytes>& held = matrix.device_nbytes();
    const auto total = static_cast<double>(std::accumulate(held.begin(), held.end(), Bytes{0}));
    Row& row = add("plan and upload", planning, 1, ceiling);
    judge<T>(row, one.residual);
    row.note = fmt::format(
        "{} blocks of {}, held in {:.3f} times that; the fullest device has {:.3f} of the mean",
        source_.blocks().size(), format_bytes(std::ssize(source_.bytes())), total / bytes(),
        static_cast<double>(std::ranges::max(held) * std::ssize(held)) / total);
    add_iteration(matrix, single);
    return std::move(rows_);
  }

 private:
  struct Rate {
    const char* name;
    double bytes_per_second;
  };

  [[nodiscard]] double bytes() const { return static_cast<double>(source_.bytes().size()); }

  Row& add(std::string_view name, double seconds, double passes, Rate peer) {
    Row& row = rows_.emplace_back(common_);
    row.name += fmt::format(": {}", name);
    row.seconds = seconds;
    row.bytes_per_second = passes * bytes() / seconds;
    row.peer = peer.name;
    row.peer_bytes_per_second = peer.bytes_per_second;
    row.ratio = row.bytes_per_second / peer.bytes_per_second;
    return row;
  }

  /// Column k is k + 1 times `first`.
  Buffer upload(const std::vector<T>& first, Index columns) {
    std::vector<T> all;
    for (Index k = 1; k <= columns; ++k) {
      for (const T entry : first) all.push_back(entry * static_cast<Real<T>>(k));
    }
    Buffer buffer = rig_.allocate(std::ssize(all) * size_of<T>);
    Rig::copy(buffer.get(), all.data(), std::ssize(all) * size_of<T>);
    return buffer;
  }

  Row& add_product(std::string_view name, const BlockMatrix<T>& matrix, bool adjoint, Index columns,
                   Rate peer) {
    const Buffer input = upload(adjoint ? w_ : x_, columns);
    const Buffer output = rig_.allocate(n_ * columns * size_of<T>);
    const auto x = col_major(reinterpret_cast<const T*>(input.get()), n_, columns);
    const auto y = col_major(reinterpret_cast<T*>(output.get()), n_, columns);
    Row& row =
        add(name, median_seconds([&] { adjoint ? matrix.rmatvec(x, y) : matrix.matvec(x, y); }), 1,
            peer);

    double residual = 0;
    std::vector<T> image(n_);
    for (Index k = 0; k < columns; ++k) {
      Rig::copy(image.data(), &y(0, k), n_ * size_of<T>);
      Complex128 form = 0;
      double squares = 0;
      for (Index i = 0; i < n_; ++i) {
        form += adjoint ? conjugate(image[i]) * x_[i] : conjugate(w_[i]) * image[i];
        squares += std::norm(image[i]);
      }
      residual += std::abs(form - static_cast<double>(k + 1) * form_) / std::sqrt(squares) /
                  static_cast<double>(columns);
    }
    judge<T>(row, residual);
    return row;
  }

  void add_iteration(const BlockMatrix<T>& matrix, Rate single) {
    using Clock = std::chrono::steady_clock;
    const Buffer b = upload(x_, 1);
    std::vector<double> times;
    Clock::time_point last = Clock::now();
    const auto note_time = [&](Index /*iteration*/, double /*residual*/) {
      const Clock::time_point now = Clock::now();
      times.push_back(std::chrono::duration<double>(now - std::exchange(last, now)).count());
    };
    const KrylovResult<T> result =
        matrix.solve(tensor_view(reinterpret_cast<const T*>(b.get()), {n_}),
                     {.method = KrylovMethod::bicgstab, .callback = note_time});
    std::vector<T> solution(n_);
    Rig::copy(solution.data(), result.x.data, n_ * size_of<T>);
    Complex128 error = -source_.form(w_, solution);
    for (Index i = 0; i < n_; ++i) error += conjugate(w_[i]) * x_[i];

    Row& row = add("BiCGStab iteration", median(times), 2, single);
    row.residual = std::abs(error) / std::sqrt(n_);
    row.correct = row.residual < (sizeof(Real<T>) == 4 ? 1e-4 : 1e-7);
    row.note = fmt::format("{} iterations", result.iterations);
  }

  Index n_;
  Context& context_;
  Rig& rig_;
  const Row& common_;
  SphereBlocks<T> source_;
  std::vector<T> x_;
  std::vector<T> w_;
  Complex128 form_;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<Row> measure_blocks(const Case& c, Context& context, Rig& rig, const Row& row) {
  return with_scalar(c.dtype,
                     [&]<Scalar T>(T) { return BlockBench<T>(c.n, context, rig, row).run(); });
}

}  // namespace lapilli::bench
