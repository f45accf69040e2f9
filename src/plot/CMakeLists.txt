lapilli_layer(plot OPTIMIZE -O2 USES lapilli_mesh PRIVATE ZLIB::ZLIB)
