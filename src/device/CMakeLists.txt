lapilli_layer(device
  SOURCES backlog.cpp call.cpp context_state.cpp copy_team.cpp device.cpp host_copy.cpp
          settings.cpp
  USES lapilli_core Threads::Threads)

# The back ends are targets of their own, so that only they see BLAS's and CUDA's headers.
function(lapilli_back_end name)
  cmake_parse_arguments(PARSE_ARGV 1 back_end "" "" "SOURCES;USES")
  add_library(${name} OBJECT ${back_end_SOURCES})
  target_include_directories(${name} PRIVATE "${PROJECT_BINARY_DIR}/layers/device")
  target_link_libraries(${name} PRIVATE lapilli_core lapilli_warnings ${back_end_USES})
  target_sources(lapilli_device PRIVATE $<TARGET_OBJECTS:${name}>)
  foreach(library IN LISTS back_end_USES)
    target_link_libraries(lapilli_device INTERFACE $<LINK_ONLY:${library}>)
  endforeach()
endfunction()

lapilli_back_end(lapilli_device_cpu
  SOURCES cpu/cpu_device.cpp cpu/cpu_engine.cpp
  USES lapilli_lapack OpenMP::OpenMP_CXX)

if(LAPILLI_HAS_CUDA)
  lapilli_back_end(lapilli_device_cuda
    SOURCES cuda/copies.cpp cuda/cuda_device.cpp cuda/cuda_kernels.cpp cuda/cuda_queue.cpp
            cuda/driver.cpp cuda/entrywise.cu cuda/gpu.cpp cuda/runtime.cpp cuda/staging_ring.cpp
            cuda/substitution.cu cuda/workbench.cpp
    USES CUDA::cudart_static CUDA::cublas CUDA::cusolver ${CMAKE_DL_LIBS})
else()
  target_sources(lapilli_device PRIVATE no_gpu.cpp)
endif()
