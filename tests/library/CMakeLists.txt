# The tests spend much of their time in these, which are not what is being tested.
add_library(test_references STATIC support/reference.cpp support/shadow_memory.cpp support/wide.cpp)
target_include_directories(test_references PUBLIC .)
target_link_libraries(test_references PRIVATE lapilli lapilli_api lapilli_verify GTest::gtest
                                              OpenMP::OpenMP_CXX lapilli_warnings)
target_compile_options(test_references PRIVATE -O2 -fno-sanitize=all)

lapilli_test(library_tests
  SOURCES blas_test.cpp blocks_test.cpp cholesky_solve_test.cpp cholesky_test.cpp
          compression_test.cpp context_test.cpp fast_math_test.cpp faults_test.cpp
          hermitian_test.cpp hmatrix_test.cpp host_copy_test.cpp
          in_place_test.cpp krylov_test.cpp large_test.cpp linalg_test.cpp panel_test.cpp
          partition_test.cpp scheduler_test.cpp tall_test.cpp team_test.cpp tensor_test.cpp
          thread_pool_test.cpp tiled_lu_test.cpp
          lu_kernels_test.cpp one_stage_kernels_test.cpp tridiagonal_kernels_test.cpp
          two_stage_kernels_test.cpp bidiagonal_kernels_test.cpp
          dielectric_bodies_test.cpp union_test.cpp
          support/checked_device.cpp support/checker.cpp support/fibers.cpp support/machine.cpp
          support/scenario.cpp
  USES test_references lapilli_api lapilli_verify OpenMP::OpenMP_CXX)

if(LAPILLI_HAS_CUDA)
  target_sources(library_tests PRIVATE cuda_kernels_test.cpp cuda_test.cpp
                                       cuda_two_stage_test.cpp functor_test.cu)
  # The module exports only its table, so the tests of single kernels link its objects.
  add_library(cuda_objects STATIC $<TARGET_OBJECTS:lapilli_runtime_cuda>
                                  $<TARGET_OBJECTS:lapilli_dense_cuda>)
  set_target_properties(cuda_objects PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(cuda_objects PRIVATE lapilli fmt::fmt CUDA::cublas CUDA::cusolver)
  target_link_libraries(library_tests PRIVATE cuda_objects CUDA::cudart_static)
endif()

# Every rank runs all of it. `make test-gpu` runs it on a card.
if(LAPILLI_HAS_MPI)
  add_executable(mpi_tests mpi_test.cpp)
  target_link_libraries(mpi_tests PRIVATE test_references lapilli lapilli_api lapilli::mpi
                                          GTest::gtest lapilli_warnings)
  target_compile_options(mpi_tests PRIVATE ${lightly})
  foreach(ranks 1 2 3 5)
    add_test(NAME Mpi.On${ranks}Ranks
             COMMAND "${PROJECT_SOURCE_DIR}/scripts/on-ranks" ${ranks} $<TARGET_FILE:mpi_tests>)
    # Ranks wait by yielding, and so starve beside another test.
    set_tests_properties(Mpi.On${ranks}Ranks PROPERTIES PROCESSORS ${ranks})
  endforeach()
endif()
