find_package(GTest REQUIRED)
include(GoogleTest)

# Test code spends its time in the library, and optimising it would double the build.
set(lightly $<$<COMPILE_LANGUAGE:CXX>:-O1>)
if(LAPILLI_SANITIZE)
  set(lightly $<$<COMPILE_LANGUAGE:CXX>:-Og>)
endif()

# lapilli_test(<name> SOURCES <file>... USES <target>...)
function(lapilli_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;USES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_USES} lapilli GTest::gtest_main lapilli_warnings)
  target_compile_options(${name} PRIVATE ${lightly})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600)
endfunction()

add_subdirectory(bindings)
add_subdirectory(library)
add_subdirectory(verify)
add_subdirectory(project)
if(LAPILLI_CLI)
  add_subdirectory(io)
  add_subdirectory(cli)
endif()
