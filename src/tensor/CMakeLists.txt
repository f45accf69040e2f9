lapilli_layer(tensor OPTIMIZE -O2 USES lapilli_comm lapilli_dense)
