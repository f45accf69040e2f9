# The drop-in is preloaded into programs that may never make a large call. So it brings no library
# with it, and loads liblapilli from its own folder when it first needs to.
add_library(lapilli_drop_in SHARED caller.cpp engine.cpp exports.cpp loaded_objects.cpp
                                   original.cpp settings.cpp symbols.cpp)
add_dependencies(lapilli_drop_in lapilli)
target_link_libraries(lapilli_drop_in PRIVATE lapilli_core lapilli_warnings Threads::Threads
                                              ${CMAKE_DL_LIBS})
target_compile_definitions(lapilli_drop_in PRIVATE
                           LAPILLI_LIBRARY="$<TARGET_SONAME_FILE_NAME:lapilli>")
# C callers leave out the hidden lengths of strings, whose places on the stack a jump would write to.
target_compile_options(lapilli_drop_in PRIVATE -fno-optimize-sibling-calls)
lapilli_optimize_lightly(lapilli_drop_in -O2)
lapilli_shared_library(lapilli_drop_in exports.map)
set_target_properties(lapilli_drop_in PROPERTIES OUTPUT_NAME lapilli_lapack EXPORT_NAME lapack)
if(NOT LAPILLI_SANITIZE)
  # A program may need a newer C++ library than the one that this would load first. Its unused
  # parts would call for a newer C library than the wheel needs.
  target_link_options(lapilli_drop_in PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--as-needed,--gc-sections)
endif()
