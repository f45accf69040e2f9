lapilli_layer(core USES lapilli_headers fmt::fmt Threads::Threads)
