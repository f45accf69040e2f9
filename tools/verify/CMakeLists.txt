lapilli_layer(verify TOOL USES lapilli_core PRIVATE OpenMP::OpenMP_CXX)
# A fused multiply-add would round a(i, j) and a(j, i) differently.
set_source_files_properties(generate.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
