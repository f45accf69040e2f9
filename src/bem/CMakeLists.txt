lapilli_layer(bem USES lapilli_hmatrix lapilli_mesh)
target_compile_options(lapilli_bem_cpu PRIVATE -fno-math-errno)
