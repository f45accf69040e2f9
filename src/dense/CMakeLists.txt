lapilli_layer(dense OPTIMIZE -O2 USES lapilli_simt)
# It leaves the loops that matter to other files.
set_source_files_properties(blas/cpu/kernels.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
