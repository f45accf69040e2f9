#pragma once

// The compression kernels, which cpu/ and cuda/ implement. They work in double precision, whatever
// the matrix's type.

#include "hmatrix/factor/kernels.hpp"
#include "hmatrix/radial.hpp"
#include "hmatrix/task.hpp"
#include "runtime/engine.hpp"

namespace lapilli::hmatrix {

/// Entry requests are filled before each round, and rounds repeat while any task asks for more.
enum class Phase : std::uint8_t { begin, round, recompress, emit };

void run_on_cpu(bool complex, Phase phase, const Batch& batch);
void fill_on_cpu(bool complex, const RadialEntries& entries, const EntryRequests& requests);

/// This layer's part of gpu::BackEnd.
struct GpuFunctions {
  /// `length` is the mean of the tasks' longer sides, and sets the threads per block.
  void (*run)(Engine& engine, bool complex, Phase phase, const Batch& batch, Index length);
  void (*fill)(bool complex, const RadialEntries& entries, const EntryRequests& requests);
  void (*factor_real)(Engine& engine, const FactorKernel<double>& kernel);
  void (*factor_complex)(Engine& engine, const FactorKernel<Complex128>& kernel);
};

extern const GpuFunctions kCudaFunctions;

}  // namespace lapilli::hmatrix
