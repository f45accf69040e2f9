lapilli_layer(krylov OPTIMIZE -O2 USES lapilli_tensor)

# With no fused multiply-adds both back ends give the same bits, so unlike ranks stay in step.
target_compile_options(lapilli_krylov_cpu PRIVATE -ffp-contract=off)
if(LAPILLI_HAS_CUDA)
  target_compile_options(lapilli_krylov_cuda PRIVATE --fmad=false)
endif()
