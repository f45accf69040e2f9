lapilli_layer(simt USES lapilli_runtime)
