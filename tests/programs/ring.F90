! Passes ten doubles around a ring five times, through the binding that -DF08 or -DMODULE chooses,
! and otherwise through mpif.h.
program ring
  use haloscope_regions
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_File) :: file
#else
#if defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: requests(2), file
#endif
  integer :: rank, ranks, step, error
  double precision :: sent(10), received(20), total
  character(16) :: padded = 'exchange'

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  sent = rank + 1
  call haloscope_begin('solve', phase='pressure')
  do step = 1, 5
    call haloscope_begin(padded)
    call MPI_Irecv(received, 20, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(sent, 10, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), step, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call haloscope_end('exchange')
  end do
  total = received(10)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  call haloscope_end('solve')
  call MPI_Waitall(0, requests, MPI_STATUSES_IGNORE, error)
  call MPI_File_open(MPI_COMM_WORLD, 'named in Fortran', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_close(file, error)
  if (rank == 0) print '(a, i0)', 'total ', nint(total)
  call MPI_Finalize(error)
end program
