add_library(lapilli_test_files STATIC files.cpp)
target_include_directories(lapilli_test_files PUBLIC .)
target_link_libraries(lapilli_test_files PUBLIC lapilli lapilli_plot GTest::gtest PRIVATE lapilli_warnings)
lapilli_optimize_lightly(lapilli_test_files -O1)

lapilli_test(io_test
  SOURCES curved_mesh_test.cpp fastcap_test.cpp matrix_market_test.cpp mesh_test.cpp
          mesh_writers_test.cpp npy_test.cpp output_test.cpp storage_test.cpp table_test.cpp
  USES lapilli_test_files)
lapilli_optimize_lightly(io_test -O0)
