lapilli_layer(bem
  SOURCES adaptive_refinement.cpp boundary.cpp charge_system.cpp conductor_roles.cpp
          electrostatics.cpp error_estimate.cpp extrapolation.cpp influence_matrix.cpp
          interface_field.cpp io/spice.cpp layers.cpp mesh_charges.cpp solution.cpp
  USES lapilli_hmatrix lapilli_mesh)

lapilli_back_end(bem cpu SOURCES cpu/kernels.cpp USES OpenMP::OpenMP_CXX)
target_compile_options(lapilli_bem_cpu PRIVATE -fno-math-errno)

if(LAPILLI_HAS_CUDA)
  lapilli_back_end(bem cuda SOURCES cuda/kernels.cu USES CUDA::cudart_static)
else()
  target_sources(lapilli_bem PRIVATE no_gpu.cpp)
endif()
