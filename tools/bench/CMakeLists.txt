lapilli_layer(bench TOOL OPTIMIZE -O1 USES lapilli_api PRIVATE lapilli_verify OpenMP::OpenMP_CXX)
