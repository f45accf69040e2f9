lapilli_layer(dense
  SOURCES arguments.cpp cholesky.cpp cholesky_blocks.cpp cholesky_solve.cpp placement.cpp
  USES lapilli_schedule)
