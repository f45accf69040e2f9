! Contexts over MPI. A program that uses this links liblapilli_mpi as well.
module lapilli_mpi
  use lapilli_base
  implicit none
  private
  public :: lapilli_context_create_mpi

  interface
    subroutine join(comm, communicator) bind(c, name='lapilli_mpi_join_fortran')
      import
      type(c_ptr), value :: comm, communicator
    end subroutine
  end interface

contains

  !> It is collective. With mpi_f08, give the communicator's MPI_VAL.
  integer(lapilli_int) function lapilli_context_create_mpi(context, comm, devices, memory, math)
    type(c_ptr), intent(out) :: context
    integer, intent(in) :: comm
    character(*), intent(in), optional :: devices, memory, math
    integer(c_int), target :: handle
    handle = comm
    lapilli_context_create_mpi = create_joined(context, to_c(devices), to_c(memory), to_c(math), &
                                               c_funloc(join), c_loc(handle))
  end function

end module
