lapilli_layer(runtime USES lapilli_core PRIVATE ${CMAKE_DL_LIBS})

set(module "")
if(LAPILLI_HAS_CUDA)
  set(module liblapilli_cuda-${PROJECT_VERSION}.so)
endif()
set(advice "It needs cuBLAS and cuSOLVER of CUDA ${CUDAToolkit_VERSION_MAJOR}")
if(SKBUILD AND CUDAToolkit_VERSION_MAJOR EQUAL 13)
  string(APPEND advice ": pip install 'lapilli[cuda]'")
endif()
set_property(SOURCE gpu.cpp PROPERTY COMPILE_DEFINITIONS LAPILLI_GPU_ADVICE="${advice}"
                                                         LAPILLI_GPU_MODULE="${module}")
