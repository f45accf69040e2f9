# All of the public API as static libraries, for the programs in this tree.
add_library(lapilli_api STATIC context.cpp)
target_compile_definitions(lapilli_api PRIVATE LAPILLI_VERSION="${PROJECT_VERSION}")
target_link_libraries(lapilli_api PUBLIC lapilli_headers PRIVATE lapilli_dense lapilli_warnings)
