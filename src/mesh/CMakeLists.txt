lapilli_layer(mesh OPTIMIZE -O2 USES lapilli_io lapilli_simt)
