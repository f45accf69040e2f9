# It is part of the shared library.
add_library(lapilli_c OBJECT boundary.cpp context.cpp dense.cpp matrix.cpp)
target_link_libraries(lapilli_c PRIVATE lapilli_classic lapilli_warnings)
target_sources(lapilli PRIVATE $<TARGET_OBJECTS:lapilli_c>)
target_link_libraries(lapilli PRIVATE lapilli_classic)
