! The charge on a sphere at 1 V, by a program that gives only points and a function for an entry.
!
!   mpirun -np 3 fortran_hmatrix

module sphere
  implicit none
  integer, parameter :: dp = kind(1d0), n = 3000
  real(dp), parameter :: pi = acos(-1d0)
  real(dp) :: points(3, n)

contains

  subroutine place_points()
    integer :: i
    real(dp) :: z, angle
    do i = 1, n
      z = 1 - (2*i - 1d0)/n
      angle = i*pi*(3 - sqrt(5d0))
      points(:, i) = [sqrt(1 - z**2)*cos(angle), sqrt(1 - z**2)*sin(angle), z]
    end do
  end subroutine

  !> The potential at point i of a unit charge on the patch around point j. Its own patch is a disc.
  real(dp) function potential(i, j)
    integer, intent(in) :: i, j
    if (i == j) then
      potential = sqrt(real(n, dp))
    else
      potential = 1/norm2(points(:, i) - points(:, j))
    end if
  end function

end module

program charge
  use mpi
  use lapilli
  use lapilli_mpi
  use sphere
  implicit none
  integer(lapilli_int), parameter :: order = n, one = 1, by_default = 0
  type(c_ptr) :: context, matrix
  real(dp) :: volts(n) = 1, charges(n), residual
  integer(lapilli_int) :: iterations, bytes
  integer :: rank, ranks, support, ierr

  ! Lapilli has threads, but only this one calls MPI.
  call MPI_Init_thread(MPI_THREAD_FUNNELED, support, ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call place_points()

  call check(lapilli_context_create_mpi(context, MPI_COMM_WORLD))
  call check(lapilli_dmatrix_from_entries(context, points, points, potential, 1d-6, matrix, &
                                          symmetric=.true.))
  call check(lapilli_dmatrix_solve(matrix, 'B', one, volts, order, charges, order, 1d-8, &
                                   by_default, iterations, residual))
  call check(lapilli_matrix_size(matrix, bytes=bytes))
  if (rank == 0) then
    print '(i0, a, f0.1, a)', ranks, ' ranks hold ', bytes/1d6, ' MB'
    print '(i0, a, es7.1)', iterations, ' iterations, residual ', residual
    print '(a, f4.2, a)', 'the charge is ', sum(charges), ' times that of the exact sphere'
  end if

  call lapilli_matrix_destroy(matrix)
  call lapilli_context_destroy(context)
  call MPI_Finalize(ierr)

contains

  !> A call fails on all ranks or on none, so none is left waiting.
  subroutine check(status)
    integer(lapilli_int), intent(in) :: status
    if (status == 0) return
    if (rank == 0) print '(a)', lapilli_last_error()
    call MPI_Finalize(ierr)
    stop 1
  end subroutine

end program
