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

# Two LAPACKs with the same names in one process. The second has 64-bit integers.
foreach(mark 1 2)
  math(EXPR bits "32 * ${mark}")
  add_library(lapack_${mark} SHARED marked_lapack.c)
  target_compile_definitions(lapack_${mark} PRIVATE MARK=${mark} INTEGER=int${bits}_t)
endforeach()
function(lapack_plugin name entry)
  add_library(${name} SHARED lapack_plugin.c)
  target_compile_definitions(${name} PRIVATE ENTRY=${entry})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE LINKER:--no-as-needed)
endfunction()
lapack_plugin(plugin_1 solve lapack_1)
lapack_plugin(plugin_2 solve lapack_2)
lapack_plugin(plugin_without_lapack solve)
lapack_plugin(plugin_that_supplies_2 unused plugin_without_lapack lapack_2)
lapack_plugin(plugin_with_drop_in_1 solve lapilli_drop_in lapack_1)
lapack_plugin(plugin_with_drop_in_2 solve lapilli_drop_in lapack_2)
foreach(host plain_host host_with_drop_in)
  add_executable(${host} plugin_host.c)
  target_link_libraries(${host} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
target_link_libraries(host_with_drop_in PRIVATE lapilli_drop_in)
target_link_options(host_with_drop_in PRIVATE LINKER:--no-as-needed)

# Each case also runs without the drop-in, which shows that it expects what the loader does.
function(test_two_lapacks name)
  list(TRANSFORM ARGN REPLACE "^plugin.*" "$<TARGET_FILE:\\0>")
  foreach(host plain_host host_with_drop_in)
    add_test(NAME DropIn.TwoLapacks/${name}/${host} COMMAND ${host} ${ARGN})
  endforeach()
endfunction()
test_two_lapacks(EachLocalCallerKeepsItsOwn local plugin_1 1 local plugin_2 2)
test_two_lapacks(AnEarlierGlobalOneWins global plugin_1 1 local plugin_2 1)
test_two_lapacks(ALaterGlobalOneDoesNot local plugin_1 1 global plugin_2 2)
test_two_lapacks(ADependencyGetsItsUsers local plugin_1 1 local plugin_that_supplies_2 2)
test_two_lapacks(PluginsMayLinkTheDropIn
                 local plugin_with_drop_in_1 1 local plugin_with_drop_in_2 2)
add_test(NAME DropIn.TwoLapacks/OnlyTheOneWithWideIntegersIsLeftAlone
         COMMAND host_with_drop_in local $<TARGET_FILE:plugin_1> 0 local $<TARGET_FILE:plugin_2> 2)
set_tests_properties(DropIn.TwoLapacks/OnlyTheOneWithWideIntegersIsLeftAlone PROPERTIES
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
