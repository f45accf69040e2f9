#include <algorithm>
#include <array>

#include "checks.hpp"
#include "commands.hpp"
#include "dense.hpp"
#include "lapilli/linalg.hpp"

namespace lapilli::cli {
namespace {

/// Reads A as `input`. `other_inputs` is the RAM that a second matrix takes.
io::Matrix start(Job& job, io::MatrixReader& reader, bool hermitian, Dtype input,
                 Bytes other_inputs = 0) {
  const io::MatrixInfo& info = reader.info();
  const Dtype dtype = hermitian ? input : io::promote(input, Dtype::complex64);
  std::vector<Planned> planned{{job.options.values, values_info(info.rows, dtype, hermitian)}};
  if (!job.options.vectors.empty()) {
    planned.push_back({job.options.vectors, {info.rows, info.rows, dtype}});
  }
  return start_dense(job, reader, input, planned, other_inputs,
                     hermitian ? MatrixPlacement::all_devices : MatrixPlacement::one_device);
}

/// `results` holds the eigenvalues, and then the eigenvectors if they were asked for.
void finish(Job& job, const LinearMap& a, const std::vector<io::Matrix>& results, Report& report) {
  const Values w = as_values(results[0]);
  if (results.size() > 1) {
    report.residual = finite_residual(eigen_residual(a, w, as_map(results[1])));
    job.save(job.options.vectors, results[1], report);
  } else {
    report.residual = finite_residual(eigenvalues_residual(a, w));
  }
  job.save_or_show(job.options.values, "values", results[0], report);
}

template <class Complex>
void sort_by_descending_modulus(const Tensor<Complex>& values) {
  Complex* const first = values.memory.get();
  // Ties go by real part, to keep a conjugate pair together, and then by imaginary part.
  const auto rank = [](Complex x) { return std::array{std::abs(x), x.real(), x.imag()}; };
  std::sort(first, first + values.shape.at(0),
            [&](Complex x, Complex y) { return rank(x) > rank(y); });
}

/// Eigenvalues alone have no check that is much cheaper than finding them.
Report run_generalized(Job& job) {
  const auto reader = job.open_square();
  const auto second = job.open_second_matrix(*reader);
  const Dtype dtype = io::promote(reader->info().dtype, second->info().dtype);
  const io::Matrix a = start(job, *reader, true, dtype, bytes_to_read(*second, dtype));
  const io::Matrix b = job.read_only(*second, dtype);
  const std::optional<Triangle> triangle = job.options.triangle;
  require_hermitian(*reader, a, triangle);
  require_hermitian(*second, b, triangle);

  Report report{.matrix = a.info()};
  const EighOptions options{.triangle = triangle.value_or(Triangle::lower)};
  const auto results =
      compute_dense(job, "decomposing", a, report, [&]<class T>(const TensorView<T>& tensor) {
        if (job.options.vectors.empty())
          return as_matrices(eigvalsh(job.context, tensor, as_tensor<T>(b), options));
        const auto result = eigh(job.context, tensor, as_tensor<T>(b), options);
        return as_matrices(result.eigenvalues, result.eigenvectors);
      });
  if (results.size() > 1) {
    const PencilFit fit = pencil_fit(as_map(a, triangle), as_map(b, triangle),
                                     as_values(results[0]), as_map(results[1]));
    report.residual = finite_residual(fit.residual);
    report.orthogonality = fit.orthogonality;
    job.save(job.options.vectors, results[1], report);
  }
  job.save_or_show(job.options.values, "values", results[0], report);
  return report;
}

}  // namespace

Report run_eigh(Job& job) {
  if (!job.options.b.empty()) return run_generalized(job);
  const auto reader = job.open_square();
  const io::Matrix a = start(job, *reader, true, reader->info().dtype);
  require_hermitian(*reader, a, job.options.triangle);

  Report report{.matrix = a.info()};
  const EighOptions options{.triangle = job.options.triangle.value_or(Triangle::lower)};
  const auto results = compute_dense(job, "decomposing", a, report, [&](const auto& tensor) {
    if (job.options.vectors.empty()) return as_matrices(eigvalsh(job.context, tensor, options));
    const auto result = eigh(job.context, tensor, options);
    return as_matrices(result.eigenvalues, result.eigenvectors);
  });
  if (results.size() > 1) report.orthogonality = orthogonality(as_map(results[1]));
  finish(job, as_map(a, options.triangle), results, report);
  return report;
}

Report run_eig(Job& job) {
  refuse_triangle(job.options.triangle);
  const auto reader = job.open_square();
  const io::Matrix a = start(job, *reader, false, reader->info().dtype);
  require_finite(*reader, a);

  Report report{.matrix = a.info()};
  const auto results = compute_dense(job, "decomposing", a, report, [&](const auto& tensor) {
    if (!job.options.vectors.empty()) {
      const auto result = eig(job.context, tensor);
      return as_matrices(result.eigenvalues, result.eigenvectors);
    }
    const auto values = eigvals(job.context, tensor);
    // The summary shows only the ends of the list, so those should be the ones that matter.
    if (job.options.values.empty()) sort_by_descending_modulus(values);
    return as_matrices(values);
  });
  finish(job, as_map(a), results, report);
  return report;
}

}  // namespace lapilli::cli
