lapilli_layer(schedule SOURCES scheduler.cpp tile_store.cpp timeline.cpp USES lapilli_device)
