! One module for each scalar type, from one body. The module lapilli gives the routines their names.

#define SCALAR real(real_kind)
#define IS_COMPLEX 0

module lapilli_s
  use lapilli_base
  implicit none
  integer, parameter :: real_kind = c_float
#define PREFIX 'lapilli_s'
#include "typed.inc"
#undef PREFIX
end module

module lapilli_d
  use lapilli_base
  implicit none
  integer, parameter :: real_kind = c_double
#define PREFIX 'lapilli_d'
#include "typed.inc"
#undef PREFIX
end module

#undef SCALAR
#undef IS_COMPLEX
#define SCALAR complex(real_kind)
#define IS_COMPLEX 1

module lapilli_c
  use lapilli_base
  implicit none
  integer, parameter :: real_kind = c_float
#define PREFIX 'lapilli_c'
#include "typed.inc"
#undef PREFIX
end module

module lapilli_z
  use lapilli_base
  implicit none
  integer, parameter :: real_kind = c_double
#define PREFIX 'lapilli_z'
#include "typed.inc"
#undef PREFIX
end module
