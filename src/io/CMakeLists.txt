lapilli_layer(io USES lapilli_core PRIVATE OpenMP::OpenMP_CXX ZLIB::ZLIB)
