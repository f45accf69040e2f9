if(LAPILLI_HAS_MPI)
  add_executable(c_on_ranks c_on_ranks.c)
  set_target_properties(c_on_ranks PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(c_on_ranks PRIVATE -Wall -Wextra -pedantic-errors)
  target_link_libraries(c_on_ranks PRIVATE lapilli::lapilli lapilli::mpi m)
  add_test(NAME C.On3Ranks
           COMMAND "${PROJECT_SOURCE_DIR}/scripts/on-ranks" 3 $<TARGET_FILE:c_on_ranks>)
endif()

if(LAPILLI_HAS_FORTRAN)
  add_executable(fortran_test fortran_test.F90)
  target_link_libraries(fortran_test PRIVATE lapilli::fortran)
  add_test(NAME Fortran.EveryRoutineInEachType COMMAND fortran_test)
endif()

# It is linked in place of being preloaded, so that it runs under the sanitizers too.
lapilli_test(drop_in_test SOURCES drop_in_test.cpp USES lapilli_drop_in lapilli_lapack)
add_library(wide_lapack SHARED wide_lapack.c)
add_executable(wide_lapack_user wide_lapack_user.c)
target_link_libraries(wide_lapack_user PRIVATE lapilli_drop_in wide_lapack)
add_test(NAME DropIn.LeavesALapackWithWideIntegersAlone COMMAND wide_lapack_user)
set_tests_properties(DropIn.LeavesALapackWithWideIntegersAlone PROPERTIES
                     ENVIRONMENT "LAPILLI_LAPACK_MIN_N=0;LAPILLI_DEVICES=cpu")

find_program(LAPILLI_LAPACK_TESTER xlintstd PATHS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/lapack")
if(LAPILLI_LAPACK_TESTER AND NOT LAPILLI_SANITIZE)
  get_filename_component(testers "${LAPILLI_LAPACK_TESTER}" DIRECTORY)
  foreach(type s d c z)
    foreach(suite lin ls sep sg svd)
      add_test(NAME DropIn.PassesLapacksTests/${type}/${suite}
               COMMAND "${PROJECT_SOURCE_DIR}/scripts/lapack-tests" $<TARGET_FILE:lapilli_drop_in>
                       "${testers}" ${type} ${suite})
    endforeach()
  endforeach()
endif()
