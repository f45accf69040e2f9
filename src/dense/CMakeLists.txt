lapilli_layer(dense OPTIMIZE -O2 USES lapilli_simt)
