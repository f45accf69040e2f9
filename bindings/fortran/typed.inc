! The body of the module for one scalar type. types.F90 defines its macros and `real_kind`.

#include "interfaces.inc"

abstract interface
  !> The entry in row i and column j, which count from 1.
  function entry_function(i, j)
    import
    integer, intent(in) :: i, j
    SCALAR :: entry_function
  end function

  function entry_function_with(i, j, user)
    import
    integer, intent(in) :: i, j
    class(*), intent(inout) :: user
    SCALAR :: entry_function_with
  end function
end interface

!> Only one of its functions is set.
type :: entry_holder
  procedure(entry_function), pointer, nopass :: entry => null()
  procedure(entry_function_with), pointer, nopass :: entry_with => null()
  class(*), pointer :: user => null()
end type

interface lapilli_leaf_at
  module procedure leaf_at
end interface

contains

#include "options.inc"

!> The block op(u) op(v), or without v the block op(u), whose first entry is in that row and column,
!> counting from 1. It points to the arrays, so they must be targets or pointers.
type(lapilli_leaf) function leaf_at(row, col, u, v, transu, transv) result(leaf)
  integer, intent(in) :: row, col
  SCALAR, pointer, intent(in) :: u(:, :)
  SCALAR, pointer, intent(in), optional :: v(:, :)
  character, intent(in), optional :: transu, transv
  character(*), parameter :: prefix = PREFIX
  integer(c_int64_t) :: inner

  leaf = lapilli_leaf(row=row - 1, col=col - 1, type=prefix(len(prefix):))
  if (present(transu)) leaf%transu = transu
  if (present(transv)) leaf%transv = transv
  call describe(u, leaf%transu, leaf%u, leaf%ldu, leaf%rows, leaf%cols)
  if (.not. present(v)) return
  leaf%rank = leaf%cols
  call describe(v, leaf%transv, leaf%v, leaf%ldv, inner, leaf%cols)
  ! Lapilli refuses this leaf when the matrix is made.
  if (inner /= leaf%rank) leaf%rank = lapilli_dense - 1
end function

!> An array that is not associated, or has gaps within its columns, gets a null address.
subroutine describe(a, trans, address, ld, rows, cols)
  SCALAR, pointer, intent(in) :: a(:, :)
  character(kind=c_char), intent(in) :: trans
  type(c_ptr), intent(out) :: address
  integer(c_int64_t), intent(out) :: ld, rows, cols
  SCALAR, pointer :: x(:, :)

  address = c_null_ptr
  ld = 1
  rows = 1
  cols = 1
  if (.not. associated(a)) return
  x(1:, 1:) => a
  rows = size(x, merge(2, 1, scan(trans, 'Tt') > 0), c_int64_t)
  cols = size(x, merge(1, 2, scan(trans, 'Tt') > 0), c_int64_t)
  if (size(x) == 0) return
  ld = size(x, 1)
  if (size(x, 2) > 1) then
    ld = bytes_to(c_loc(x(1, 2)))/c_sizeof(x(1, 1))
    if (bytes_to(c_loc(x(1, 2))) /= ld*c_sizeof(x(1, 1))) return
  end if
  if (size(x, 1) > 1) then
    if (bytes_to(c_loc(x(2, 1))) /= c_sizeof(x(1, 1))) return
  end if
  address = c_loc(x(1, 1))
contains
  integer(c_int64_t) function bytes_to(entry)
    type(c_ptr), intent(in) :: entry
    bytes_to = transfer(entry, 0_c_intptr_t) - transfer(c_loc(x(1, 1)), 0_c_intptr_t)
  end function
end subroutine

integer(lapilli_int) function matrix_from_leaves(context, m, n, leaves, matrix, balance)
  type(c_ptr), intent(in) :: context
  integer(lapilli_int), intent(in) :: m, n
  type(lapilli_leaf), intent(in) :: leaves(:)
  type(c_ptr), intent(out) :: matrix
  logical, intent(in), optional :: balance
  matrix_from_leaves = from_leaves_in_c(context, m, n, size(leaves, kind=c_int64_t), leaves, &
                                        flag(balance), matrix)
end function

!> A point is a column. The three arrays of entries to add come together, and count from 1.
integer(lapilli_int) function matrix_from_entries(context, row_points, col_points, entry, tol, &
                                                  matrix, symmetric, plus_rows, plus_cols, &
                                                  plus_values)
  type(c_ptr), intent(in) :: context
  real(c_double), intent(in) :: row_points(:, :), col_points(:, :), tol
  procedure(entry_function) :: entry
  type(c_ptr), intent(out) :: matrix
  logical, intent(in), optional :: symmetric
  integer, intent(in), optional :: plus_rows(:), plus_cols(:)
  SCALAR, intent(in), optional :: plus_values(:)
  type(entry_holder) :: holder

  holder%entry => entry
  matrix_from_entries = from_holder(context, row_points, col_points, holder, tol, matrix, &
                                    symmetric, plus_rows, plus_cols, plus_values)
end function

!> The same, for a function that also gets `user`.
integer(lapilli_int) function matrix_from_entries_with(context, row_points, col_points, entry, &
                                                       user, tol, matrix, symmetric, plus_rows, &
                                                       plus_cols, plus_values)
  type(c_ptr), intent(in) :: context
  real(c_double), intent(in) :: row_points(:, :), col_points(:, :), tol
  procedure(entry_function_with) :: entry
  class(*), intent(inout), target :: user
  type(c_ptr), intent(out) :: matrix
  logical, intent(in), optional :: symmetric
  integer, intent(in), optional :: plus_rows(:), plus_cols(:)
  SCALAR, intent(in), optional :: plus_values(:)
  type(entry_holder) :: holder

  holder%entry_with => entry
  holder%user => user
  matrix_from_entries_with = from_holder(context, row_points, col_points, holder, tol, matrix, &
                                         symmetric, plus_rows, plus_cols, plus_values)
end function

integer(lapilli_int) function from_holder(context, row_points, col_points, holder, tol, matrix, &
                                          symmetric, plus_rows, plus_cols, plus_values)
  type(c_ptr), intent(in) :: context
  real(c_double), intent(in) :: row_points(:, :), col_points(:, :), tol
  type(entry_holder), intent(in), target :: holder
  type(c_ptr), intent(out) :: matrix
  logical, intent(in), optional :: symmetric
  integer, intent(in), optional :: plus_rows(:), plus_cols(:)
  SCALAR, intent(in), optional :: plus_values(:)
  integer(c_int64_t) :: dim, count
  integer(c_int64_t), allocatable :: rows(:), cols(:)
  SCALAR, allocatable :: values(:)

  allocate (rows(0), cols(0), values(0))
  if (present(plus_rows)) rows = plus_rows - 1_c_int64_t
  if (present(plus_cols)) cols = plus_cols - 1_c_int64_t
  if (present(plus_values)) values = plus_values
  ! Lapilli refuses a dimension of 0, and a negative count.
  dim = merge(size(row_points, 1), 0, size(row_points, 1) == size(col_points, 1))
  count = merge(size(values), -1, size(rows) == size(values) .and. size(cols) == size(values))
  from_holder = from_entries_in_c( &
      context, size(row_points, 2, c_int64_t), size(col_points, 2, c_int64_t), dim, row_points, &
      col_points, c_funloc(fill), c_loc(holder), tol, flag(symmetric), count, rows, cols, values, &
      matrix)
end function

integer(c_int) function fill(m, rows, n, cols, block, user) bind(c, name='')
  integer(c_int64_t), value :: m, n
  integer(c_int64_t), intent(in) :: rows(m), cols(n)
  SCALAR, intent(out) :: block(m, n)
  type(c_ptr), value :: user
  type(entry_holder), pointer :: holder
  integer(c_int64_t) :: i, j

  call c_f_pointer(user, holder)
  do j = 1, n
    do i = 1, m
      if (associated(holder%entry)) then
        block(i, j) = holder%entry(int(rows(i)) + 1, int(cols(j)) + 1)
      else
        block(i, j) = holder%entry_with(int(rows(i)) + 1, int(cols(j)) + 1, holder%user)
      end if
    end do
  end do
  fill = 0
end function
