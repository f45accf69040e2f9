lapilli_layer(classic SOURCES householder.cpp spectra.cpp systems.cpp USES lapilli_tensor)
