! What the module lapilli has for all scalar types alike.
module lapilli_base
  use, intrinsic :: iso_c_binding
  implicit none

  !> The kind of all sizes, pivots and statuses.
  integer, parameter :: lapilli_int = c_int64_t

  integer(lapilli_int), parameter :: lapilli_error_memory = -1001
  integer(lapilli_int), parameter :: lapilli_error_device = -1002
  integer(lapilli_int), parameter :: lapilli_error_non_finite = -1003
  integer(lapilli_int), parameter :: lapilli_error_invalid = -1004
  integer(lapilli_int), parameter :: lapilli_error_no_convergence = -1005
  integer(lapilli_int), parameter :: lapilli_error_callback = -1006
  integer(lapilli_int), parameter :: lapilli_error_rank = -1007
  integer(lapilli_int), parameter :: lapilli_error_other = -1099

  integer(lapilli_int), parameter :: lapilli_dense = -1

  !> As in C, so `row` and `col` count from 0. lapilli_leaf_at makes one from arrays.
  type, bind(c) :: lapilli_leaf
    integer(c_int64_t) :: row = 0, col = 0, rows = 0, cols = 0, rank = lapilli_dense
    type(c_ptr) :: u = c_null_ptr
    integer(c_int64_t) :: ldu = 0
    type(c_ptr) :: v = c_null_ptr
    integer(c_int64_t) :: ldv = 0
    character(kind=c_char) :: transu = 'N', transv = 'N', type = c_null_char
  end type

  !> As in C. Each member that is not set takes its default.
  type, bind(c) :: lapilli_solve_options
    character(kind=c_char) :: method = 'A', preconditioner = 'A'
    integer(c_int) :: has_guess = 0
    real(c_double) :: tol = 0
    integer(c_int64_t) :: maxiter = 0, restart = 0
    type(c_ptr) :: factors = c_null_ptr, inverse = c_null_ptr
    type(c_funptr) :: callback = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
  end type

  interface
    subroutine lapilli_context_destroy(context) bind(c)
      import
      type(c_ptr), value :: context
    end subroutine

    integer(c_int64_t) function lapilli_context_set_stream(context, cuda_stream) bind(c)
      import
      type(c_ptr), value :: context, cuda_stream
    end function

    integer(c_int64_t) function lapilli_context_stats(context, peak_device_bytes, bytes_to_device, &
                                                      bytes_to_host) bind(c)
      import
      type(c_ptr), value :: context
      integer(c_int64_t), intent(out), optional :: peak_device_bytes, bytes_to_device, bytes_to_host
    end function

    subroutine lapilli_matrix_destroy(matrix) bind(c)
      import
      type(c_ptr), value :: matrix
    end subroutine

    integer(c_int64_t) function lapilli_matrix_size(matrix, m, n, bytes) bind(c)
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), intent(out), optional :: m, n, bytes
    end function

    integer(c_int64_t) function lapilli_matrix_factor(matrix, tol, factors) bind(c)
      import
      type(c_ptr), value :: matrix
      real(c_double), value :: tol
      type(c_ptr), intent(out) :: factors
    end function

    integer(c_int64_t) function lapilli_factors_size(factors, bytes) bind(c)
      import
      type(c_ptr), value :: factors
      integer(c_int64_t), intent(out) :: bytes
    end function

    subroutine lapilli_factors_destroy(factors) bind(c)
      import
      type(c_ptr), value :: factors
    end subroutine

    integer(c_int64_t) function create_joined(context, devices, memory, math, join, comm) &
        bind(c, name='lapilli_context_create_joined')
      import
      type(c_ptr), intent(out) :: context
      character(kind=c_char), intent(in) :: devices(*), memory(*), math(*)
      type(c_funptr), value :: join
      type(c_ptr), value :: comm
    end function

    type(c_ptr) function last_error_in_c() bind(c, name='lapilli_last_error')
      import
    end function

    type(c_ptr) function version_in_c() bind(c, name='lapilli_version')
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function to_c(text)
    character(*), intent(in), optional :: text
    character(:), allocatable :: to_c
    to_c = c_null_char
    if (present(text)) to_c = trim(text)//c_null_char
  end function

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [strlen(address)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function

  !> An integer, as gfortran 12 passes some characters by value wrongly.
  integer(c_signed_char) function letter(option)
    character(*), intent(in) :: option
    letter = transfer(option//' ', letter)
  end function

  integer(c_int) function flag(given)
    logical, intent(in), optional :: given
    flag = 0
    if (present(given)) flag = merge(1, 0, given)
  end function

  !> In C the same names are taken, so these have others here. The module lapilli renames them.
  integer(lapilli_int) function create_context(context, devices, memory, math)
    type(c_ptr), intent(out) :: context
    character(*), intent(in), optional :: devices, memory, math
    create_context = create_joined(context, to_c(devices), to_c(memory), to_c(math), &
                                   c_null_funptr, c_null_ptr)
  end function

  function last_error()
    character(:), allocatable :: last_error
    last_error = from_c(last_error_in_c())
  end function

  function version()
    character(:), allocatable :: version
    version = from_c(version_in_c())
  end function

end module
