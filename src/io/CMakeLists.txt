lapilli_layer(io USES lapilli_core PRIVATE ZLIB::ZLIB)
