lapilli_layer(hmatrix USES lapilli_blocks lapilli_io)

# These let roots and complex products vectorise. The code checks its numbers itself.
target_compile_options(lapilli_hmatrix_cpu PRIVATE -fno-math-errno -fno-trapping-math
                       "$<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>")
if(LAPILLI_SANITIZE)
  target_compile_options(lapilli_hmatrix_cpu PRIVATE -O1)
endif()
