#include "hmatrix/asymmetry.hpp"

#include "hmatrix/factor/factorization.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::hmatrix {
namespace {

/// Random vectors z on the host, and their products with A and Aᴴ.
template <Scalar T>
class Probes {
 public:
  enum Slot : std::uint8_t { kProbe, kImage, kAdjointImage, kCount };
  static constexpr Index kColumns = 4;

  Probes(Hierarchy& matrix, Collective& ranks)
      : matrix_(matrix),
        ranks_(ranks),
        call_(matrix.blocks->context(), matrix.blocks->devices(), {}),
        rows_(matrix.blocks->outline().rows),
        entries_(kCount * kColumns * rows_) {
    const RandomTable table(0, 0);
    for (Index i = 0; i < kColumns * rows_; ++i) entries_[i] = static_cast<Real<T>>(table(i));
  }

  [[nodiscard]] MatrixView<T> operator[](Slot slot) {
    return col_major(entries_.data() + slot * kColumns * rows_, rows_, kColumns);
  }

  void multiply() {
    for (const Slot slot : {kImage, kAdjointImage}) {
      matrix_.blocks->multiply(
          call_, ranks_,
          {.x = strided(kProbe), .y = strided(slot), .adjoint = slot != kImage, .reports = false});
    }
  }

  void solve(Inverse inverse, Slot slot) {
    Factorization::Solver(matrix_.factors, inverse)
        .apply<T>(call_, ranks_, strided(slot), strided(slot));
  }

 private:
  [[nodiscard]] Strided strided(Slot slot) { return tensor::strided((*this)[slot], {}); }

  Hierarchy& matrix_;
  Collective& ranks_;
  Call call_;
  Index rows_;
  std::vector<T> entries_;
};

/// The root mean square of |(A − Aᴴ) z| / |A z| over the rows.
template <Scalar T>
double asymmetry_of_rows(Hierarchy& matrix, Collective& ranks) {
  using P = Probes<T>;
  P probes(matrix, ranks);
  probes.multiply();
  const MatrixView<T> image = probes[P::kImage];
  const MatrixView<T> adjoint_image = probes[P::kAdjointImage];
  double sum = 0;
  for (Index i = 0; i < image.rows; ++i) {
    double size = 0;
    double difference = 0;
    for (Index j = 0; j < image.cols; ++j) {
      size = std::max<double>(size, std::abs(image(i, j)));
      difference = std::max<double>(difference, std::abs(image(i, j) - adjoint_image(i, j)));
    }
    if (difference > 0) sum += ops::square(difference / std::max(size, difference));
  }
  return std::sqrt(sum / static_cast<double>(std::max<Index>(image.rows, 1)));
}

template <Scalar T>
double scaled_asymmetry(Hierarchy& matrix, Collective& ranks) {
  using P = Probes<T>;
  P probes(matrix, ranks);
  probes.solve(Inverse::of_adjoint_factor, P::kProbe);
  probes.multiply();
  const MatrixView<T> image = probes[P::kImage];
  const std::span entries(image.data, image.rows * image.cols);
  std::ranges::transform(entries, std::span(probes[P::kAdjointImage].data, entries.size()),
                         entries.begin(), std::minus{});
  probes.solve(Inverse::of_factor, P::kImage);
  double squares = 0;
  for (const T entry : entries) squares += std::norm(entry);
  // The entries of z have a variance of 1/3.
  return std::sqrt(3 * squares / P::kColumns);
}

}  // namespace

bool is_nearly_hermitian(Hierarchy& matrix, Collective& ranks) {
  if (matrix.is_hermitian()) return true;
  if (!matrix.blocks->orders()->cols.empty()) return false;
  const double asymmetry = with_scalar(matrix.blocks->outline().dtype, [&]<Scalar T>(T) {
    return asymmetry_of_rows<T>(matrix, ranks);
  });
  return ranks.of_first_rank(asymmetry) <= 8 * matrix.tolerance;
}

double asymmetry_beside_factors(Hierarchy& matrix, Collective& ranks) {
  return ranks.of_first_rank(with_scalar(matrix.blocks->outline().dtype, [&]<Scalar T>(T) {
    return scaled_asymmetry<T>(matrix, ranks);
  }));
}

}  // namespace lapilli::hmatrix
