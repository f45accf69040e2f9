# It is part of the shared library.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lapilli_c OBJECT ${sources})
target_include_directories(lapilli_c PRIVATE .)
lapilli_optimize_lightly(lapilli_c -O2)
target_link_libraries(lapilli_c PRIVATE lapilli_tensor lapilli_warnings)
target_sources(lapilli PRIVATE $<TARGET_OBJECTS:lapilli_c>)
