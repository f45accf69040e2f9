include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/lapilli")

install(TARGETS lapilli EXPORT lapilli INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(LAPILLI_HAS_CUDA)
  install(TARGETS lapilli_cuda LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
install(TARGETS lapilli_drop_in EXPORT lapilli)
install(DIRECTORY include/lapilli TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# A module's file suits only the compiler that made it, so the sources go too.
install(DIRECTORY bindings/fortran DESTINATION "${CMAKE_INSTALL_DATADIR}/lapilli"
        PATTERN CMakeLists.txt EXCLUDE)
if(LAPILLI_HAS_FORTRAN)
  install(TARGETS lapilli_fortran EXPORT lapilli)
  install(DIRECTORY "$<TARGET_PROPERTY:lapilli_fortran,Fortran_MODULE_DIRECTORY>/" TYPE INCLUDE
          FILES_MATCHING PATTERN *.mod)
endif()

file(RELATIVE_PATH to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" to_prefix "${to_prefix}")
file(RELATIVE_PATH libraries "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH headers "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/lapilli.pc.in lapilli.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/lapilli.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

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
