include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/lapilli")

# The toolkit's libraries are often outside the loader's path.
set_target_properties(lapilli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS lapilli EXPORT lapilli INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/lapilli TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT lapilli NAMESPACE lapilli:: FILE lapilliTargets.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(lapilliConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/lapilliConfig.cmake "${PROJECT_BINARY_DIR}/lapilliConfigVersion.cmake"
        DESTINATION "${package_dir}")

if(LAPILLI_HAS_MPI)
  set_target_properties(lapilli_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS lapilli_mpi EXPORT lapilli_mpi INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(EXPORT lapilli_mpi NAMESPACE lapilli:: FILE lapilliMpiTargets.cmake
          DESTINATION "${package_dir}")
endif()

if(LAPILLI_CLI)
  file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(lapilli_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                               INSTALL_RPATH "$ORIGIN/${to_libraries}")
  install(TARGETS lapilli_cli)
endif()
