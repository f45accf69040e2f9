find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(abi "")
if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
endif()
nanobind_add_module(lapilli_python ${abi} NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN lapilli
  native/blocks.cpp native/call.cpp native/dlpack.cpp native/electrostatics.cpp native/errors.cpp
  native/hmatrix.cpp native/krylov.cpp native/module.cpp native/operand.cpp native/ranks.cpp
  native/routines.cpp native/session.cpp native/xla.cpp)
target_link_libraries(lapilli_python PRIVATE lapilli lapilli_api lapilli_warnings)
# A RUNPATH would hide the interpreter's own RPATH. Under conda the module would then load the
# system's libstdc++, which can be too old for a package that is imported later.
target_link_options(lapilli_python PRIVATE LINKER:--disable-new-dtags)

# The build tree holds an importable package: the module, and links to the Python files.
set(package "${PROJECT_BINARY_DIR}/python/lapilli")
set_target_properties(lapilli_python PROPERTIES OUTPUT_NAME _native
                                                LIBRARY_OUTPUT_DIRECTORY "${package}")
file(GLOB_RECURSE files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/lapilli" CONFIGURE_DEPENDS
     lapilli/*.py)
foreach(file IN LISTS files)
  get_filename_component(folder "${package}/${file}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/lapilli/${file}" "${package}/${file}" SYMBOLIC)
endforeach()

# mypy checks the package against the types of the module as it was built.
add_custom_target(lapilli_stub
  COMMAND "${Python_EXECUTABLE}" -B -m nanobind.stubgen --quiet --module lapilli._native
          --output-file "${package}/_native.pyi"
  WORKING_DIRECTORY "${PROJECT_BINARY_DIR}/python"
  DEPENDS lapilli_python)

# PyTorch and JAX bring NVIDIA's libraries as wheels. Looking there before the toolkit gives the
# process one copy of each, and the same one whichever package is imported first.
if(LAPILLI_HAS_CUDA)
  add_dependencies(lapilli_python lapilli_cuda)
  set(wheels cu${CUDAToolkit_VERSION_MAJOR})
  if(CUDAToolkit_VERSION_MAJOR EQUAL 12)
    set(wheels cublas cusolver)
  endif()
  foreach(wheel IN LISTS wheels)
    set(folder "nvidia/${wheel}/lib")
    set_property(TARGET lapilli_cuda APPEND PROPERTY BUILD_RPATH "${Python_SITEARCH}/${folder}")
    if(SKBUILD)
      set_property(TARGET lapilli_cuda APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../../${folder}")
    endif()
  endforeach()
endif()

if(SKBUILD)
  # A name of its own keeps the loader from taking another Lapilli that the process has loaded.
  set_target_properties(lapilli PROPERTIES OUTPUT_NAME lapilli_wheel)
  set_property(TARGET lapilli PROPERTY VERSION)
  set_property(TARGET lapilli PROPERTY SOVERSION)
  set_target_properties(lapilli_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                                  INSTALL_RPATH $ORIGIN/lib)
  install(TARGETS lapilli_python LIBRARY DESTINATION lapilli COMPONENT python)
  add_dependencies(lapilli_python lapilli_drop_in)
  set_property(TARGET lapilli_drop_in PROPERTY VERSION)
  set_property(TARGET lapilli_drop_in PROPERTY SOVERSION)
  install(TARGETS lapilli lapilli_drop_in LIBRARY DESTINATION lapilli/lib COMPONENT python)
  if(LAPILLI_HAS_CUDA)
    install(TARGETS lapilli_cuda LIBRARY DESTINATION lapilli/lib COMPONENT python)
  endif()
  if(LAPILLI_CLI)
    add_dependencies(lapilli_python lapilli_cli)
    set_target_properties(lapilli_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                                 INSTALL_RPATH $ORIGIN/../lib)
    install(TARGETS lapilli_cli RUNTIME DESTINATION lapilli/bin COMPONENT python)
    install(PROGRAMS launcher.py RENAME lapilli DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
  endif()
  if(LAPILLI_BUNDLED_LICENSES)
    install(DIRECTORY "${LAPILLI_BUNDLED_LICENSES}/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses"
            COMPONENT python)
  endif()
  if(LAPILLI_CLI AND LAPILLI_HAS_MPI)
    set_target_properties(lapilli_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS lapilli_mpi LIBRARY DESTINATION lapilli/lib COMPONENT python NAMELINK_SKIP)
  endif()
endif()
