#include "dense/eigh/cuda/resident_launch.cuh"
#include "dense/eigh/ops/resident_reduction.hpp"

namespace lapilli::gpu {

template void launch_resident(cudaStream_t, const ops::ResidentReduction<float>&);
template void launch_resident(cudaStream_t, const ops::ResidentReduction<double>&);
template void launch_resident(cudaStream_t, const ops::ResidentReduction<Complex64>&);
template void launch_resident(cudaStream_t, const ops::ResidentReduction<Complex128>&);

}  // namespace lapilli::gpu
