! Each interface of the module must pass its arguments as C takes them, in each type.

#define SCALAR real(real_kind)
#define IS_COMPLEX 0
#define TESTS tests_s
#define TYPED lapilli_s
#include "fortran_test.inc"

#define TESTS tests_d
#define TYPED lapilli_d
#include "fortran_test.inc"

#undef SCALAR
#undef IS_COMPLEX
#define SCALAR complex(real_kind)
#define IS_COMPLEX 1
#define TESTS tests_c
#define TYPED lapilli_c
#include "fortran_test.inc"

#define TESTS tests_z
#define TYPED lapilli_z
#include "fortran_test.inc"

program fortran_test
  use lapilli
  use tests_s, only: test_s => test
  use tests_d, only: test_d => test
  use tests_c, only: test_c => test
  use tests_z, only: test_z => test
  implicit none
  type(c_ptr) :: context
  character(20) :: devices = 'cpu,cpu'
  real(8) :: a(1, 1) = 4, w(1)
  integer(lapilli_int), parameter :: one = 1
  integer(lapilli_int) :: peak

  if (lapilli_context_create(context, 'nonsense') /= lapilli_error_invalid) error stop 1
  if (index(lapilli_last_error(), 'nonsense') == 0) error stop 2
  if (scan(lapilli_version(), '.') /= 2) error stop 3
  if (lapilli_context_create(context, devices, memory='1GiB') /= 0) error stop 4
  if (lapilli_context_set_stream(context, c_null_ptr) /= 0) error stop 5
  call test_s(context)
  call test_d(context)
  call test_c(context)
  call test_z(c_null_ptr)
  if (lapilli_context_stats(context, peak_device_bytes=peak) /= 0) error stop 6
  if (peak <= 0) error stop 7
  call lapilli_context_destroy(context)
  if (lapilli_dsyevd(c_null_ptr, 'V', 'L', one, a, one, w) /= 0) error stop 8
  if (abs(w(1) - 4) > 0) error stop 9
end program
