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

run("${CMAKE_COMMAND}" -S "${SOURCE_DIR}/examples/gaussian_process" -B "${work}/example"
    "-DCMAKE_PREFIX_PATH=${work}/prefix" "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_CXX_FLAGS=${FLAGS}")
run("${CMAKE_COMMAND}" --build "${work}/example")
run("${work}/example/gaussian_process")
expect("noise 0: the matrix is not positive definite")
expect("noise 1e-06: log likelihood [0-9.]+, sin\\(pi/6\\) = 0.5000")

if(WITH_CLI)
  run("${work}/prefix/bin/lapilli" info)
  expect("cpu")
endif()
file(REMOVE_RECURSE "${work}")
