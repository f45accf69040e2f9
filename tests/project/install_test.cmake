# Installs the build, moves the installation, and uses it as another project would.

function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN} failed:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect pattern)
  if(NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "expected '${pattern}' in:\n${output}")
  endif()
endfunction()

set(work "${BUILD_DIR}/install_test")
file(REMOVE_RECURSE "${work}")
run("${CMAKE_COMMAND}" --install "${BUILD_DIR}" --prefix "${work}/first")
file(RENAME "${work}/first" "${work}/prefix")

function(build_example name)
  run("${CMAKE_COMMAND}" -S "${SOURCE_DIR}/examples/${name}" -B "${work}/${name}"
      "-DCMAKE_PREFIX_PATH=${work}/prefix" "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_CXX_FLAGS=${FLAGS}")
  run("${CMAKE_COMMAND}" --build "${work}/${name}")
endfunction()

build_example(gaussian_process)
run("${work}/gaussian_process/gaussian_process")
expect("noise 0: the matrix is not positive definite")
expect("noise 1e-06: log likelihood [0-9.]+, sin\\(pi/6\\) = 0.5000")

run(ldd "${work}/gaussian_process/gaussian_process")
if(output MATCHES "libmpi")
  message(FATAL_ERROR "a program that does not ask for MPI loads it:\n${output}")
endif()

if(WITH_MPI)
  build_example(hmatrix_leaves)
  run("${SOURCE_DIR}/scripts/on-ranks" 3 "${work}/hmatrix_leaves/hmatrix_leaves")
  expect("3 ranks hold.*the exact first row times x is 1.00000")
endif()

if(WITH_CLI)
  run("${work}/prefix/bin/lapilli" info)
  expect("cpu")
  if(WITH_MPI)
    run("${work}/prefix/bin/lapilli" generate cube 12 -o "${work}/cube.stl")
    run("${SOURCE_DIR}/scripts/on-ranks" 2 "${work}/prefix/bin/lapilli" capacitance "${work}/cube.stl")
    expect("cube  69.37")
  endif()
endif()
file(REMOVE_RECURSE "${work}")
