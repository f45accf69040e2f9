lapilli_layer(runtime USES lapilli_core PRIVATE ${CMAKE_DL_LIBS})

set(module "")
if(LAPILLI_HAS_CUDA)
  set(module liblapilli_cuda-${PROJECT_VERSION}.so)
endif()
set_source_files_properties(gpu.cpp PROPERTIES COMPILE_DEFINITIONS LAPILLI_GPU_MODULE="${module}")
