# Runs the command on a machine that has a GPU, but no usable cuBLAS.

file(WRITE "${FOLDER}/libcublas.so.${CUDA_MAJOR}" "")
set(ENV{LD_LIBRARY_PATH} "${FOLDER}")
unset(ENV{LAPILLI_DEVICES})

function(expect status pattern)
  execute_process(COMMAND "${COMMAND}" ${ARGN} WORKING_DIRECTORY "${FOLDER}"
                  RESULT_VARIABLE result OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT result MATCHES "${status}" OR NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "lapilli ${ARGN} ended with ${result}:\n${output}")
  endif()
endfunction()

expect("^0$" "^cpu .*no GPU .*libcublas.*needs cuBLAS and cuSOLVER" info)
expect("^0$" "" generate covariance 2100 -o a.npy)
expect("^0$" "devices +cpu" cholesky a.npy -o l.npy)
expect("^[1-9]$" "libcublas" cholesky a.npy -o l.npy --devices cuda:0)
file(REMOVE "${FOLDER}/a.npy" "${FOLDER}/l.npy")
