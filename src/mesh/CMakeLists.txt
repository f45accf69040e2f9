lapilli_layer(mesh USES lapilli_io lapilli_simt)
