lapilli_layer(plot USES lapilli_mesh PRIVATE ZLIB::ZLIB)
target_compile_options(lapilli_plot_common PRIVATE $<$<CONFIG:Release>:-O2>)
