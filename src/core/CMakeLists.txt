lapilli_layer(core SOURCES host.cpp sizes.cpp USES lapilli_headers fmt::fmt)
