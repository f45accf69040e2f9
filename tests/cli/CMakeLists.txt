lapilli_test(cli_test
  SOURCES accuracy_test.cpp command.cpp commands_test.cpp conductors_test.cpp
          decompositions_test.cpp dense_faults_test.cpp docs_test.cpp faults_test.cpp mesh_runs.cpp
          meshes_test.cpp pictures_test.cpp public_data_test.cpp small_matrix.cpp systems_test.cpp
          tables_test.cpp tall_test.cpp terminal.cpp
  USES lapilli_test_files lapilli_api nlohmann_json::nlohmann_json)
lapilli_optimize_lightly(cli_test -O0)
set_source_files_properties(command.cpp PROPERTIES
                            COMPILE_DEFINITIONS LAPILLI_CLI_PATH="$<TARGET_FILE:lapilli_cli>")
set_source_files_properties(docs_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS LAPILLI_DOCS_PATH="${PROJECT_SOURCE_DIR}/docs")
add_dependencies(cli_test lapilli_cli)
if(LAPILLI_HAS_MPI)
  set_source_files_properties(meshes_test.cpp PROPERTIES
    COMPILE_DEFINITIONS LAPILLI_ON_RANKS_PATH="${PROJECT_SOURCE_DIR}/scripts/on-ranks")
endif()
