lapilli_layer(hmatrix SOURCES cluster_tree.cpp partition.cpp USES lapilli_core)
