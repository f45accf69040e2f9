lapilli_layer(blocks USES lapilli_krylov)
