lapilli_layer(blocks USES lapilli_krylov)
if(LAPILLI_SANITIZE)
  target_compile_options(lapilli_blocks_cpu PRIVATE -O2)
endif()
