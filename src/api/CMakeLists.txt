lapilli_layer(api USES lapilli_bem)
target_compile_definitions(lapilli_api_common PRIVATE LAPILLI_VERSION="${PROJECT_VERSION}")
