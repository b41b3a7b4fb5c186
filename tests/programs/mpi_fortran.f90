! One message and one reduction, through the binding that -DBINDING chooses: 77, 90 or 2008.
program mpi_fortran
#if BINDING == 2008
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#elif BINDING == 90
  use mpi
  implicit none
  integer :: request
#else
  implicit none
  include 'mpif.h'
  integer :: request
#endif
  integer :: rank, error, values(5)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  values = rank
  if (rank == 1) then
    call MPI_Send(values, 5, MPI_INTEGER, 0, 7, MPI_COMM_WORLD, error) ! mark: send
  else
    call MPI_Irecv(values, 5, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end if
  call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(i0)', values(1)
  call MPI_Finalize(error)
end program
