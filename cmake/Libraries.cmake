# The shared library and its CUDA module, to which each layer adds its code.

add_library(lapilli SHARED)
add_library(lapilli::lapilli ALIAS lapilli)
lapilli_shared_library(lapilli "${PROJECT_SOURCE_DIR}/cmake/exports.map")
target_link_options(lapilli PRIVATE LINKER:-Bsymbolic-functions)
target_compile_features(lapilli PUBLIC cxx_std_20)
target_include_directories(lapilli INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(lapilli PROPERTIES LINKER_LANGUAGE CXX INSTALL_RPATH_USE_LINK_PATH ON)

if(LAPILLI_HAS_CUDA)
  add_library(lapilli_cuda MODULE)
  target_link_libraries(lapilli_cuda PRIVATE lapilli CUDA::cudart_static CUDA::cublas CUDA::cusolver
                                             fmt::fmt)
  target_link_options(lapilli_cuda PRIVATE LINKER:--no-undefined
                      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  # The module uses the library's internals, so it suits only the same version. The toolkit's
  # libraries are often outside the loader's path.
  set_target_properties(lapilli_cuda PROPERTIES OUTPUT_NAME lapilli_cuda-${PROJECT_VERSION}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" LINKER_LANGUAGE CXX
    INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
endif()
