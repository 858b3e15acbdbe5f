! Differences on a ring, with each kind of index, new values, and the mistakes that Fortran can show.
program ring
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use haloscope
  use haloscope_regions
  implicit none
  integer, parameter :: n = 40
  real(real64), parameter :: one = 1, zero = 0
  type(haloscope_matrix) :: a
  integer :: rank, ranks, world, status, i, own(n), next(n), offsets(n + 1), columns(2*n)
  real(real64) :: values(2*n), x(n + 5), y(2, n)
  character(200) :: line

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call haloscope_begin('ring')
  world = MPI_COMM_WORLD%MPI_VAL
  own = [(rank*n + i, i=1, n)]
  next = mod(own, ranks*n) + 1
  offsets = [(2*i + 1, i=0, n)]
  columns(1::2) = own
  columns(2::2) = next
  values = [(-one, one, i=1, n)]
  x = -1
  x(:n) = own**2
  call require(haloscope_last_error() == '')

  line = 'format=HLL, backend=NEIGHBOR'
  call haloscope_create(world, offsets, columns, values, a, status, options=line)
  call haloscope_describe(a, line, status)
  call require(index(line, '40 rows and 80 entries') == 1 .and. index(line, 'NEIGHBOR  ') > 0)
  call haloscope_update(a, 3*values, status)
  call check_and_destroy(3)

  call haloscope_create(world, int(offsets, int64), int(columns, int64), values, a, status, local_cols=n)
  call check_and_destroy(1)
  call haloscope_create(world, offsets - 1, columns - 1, values, a, status, zero_based=.true.)
  call check_and_destroy(1)
  call haloscope_create(world, offsets - 1_int64, columns - 1_int64, values, a, status, zero_based=.true.)

  call haloscope_update(a, values(:2*n - rank), status)
  call refused('values has only 79 elements, and needs 80 (on rank 1)')
  call haloscope_multiply(a, one, x(:0), zero, y(1, :), status)
  call refused('x has only 0 elements')
  call check_and_destroy(1)
  call haloscope_update(a, values, status)
  call refused('the matrix is null')
  call haloscope_create(world, offsets - 1, columns, values, a, status)
  call refused('row_offsets starts with 0, and not with 1')
  call haloscope_create(world, offsets, columns - 1, values, a, status)
  call refused('has column -1; this message counts rows, columns and offsets from 0')
  call haloscope_create(MPI_COMM_NULL%MPI_VAL, offsets, columns, values, a, status)
  call refused('the communicator is null')

  call haloscope_end('ring')
  print '(a, i0, a)', 'rank ', rank, ' is done'
  call MPI_Finalize()

contains

  subroutine require(condition)
    logical, intent(in) :: condition

    if (condition) return
    print *, 'status', status, haloscope_last_error()
    error stop
  end subroutine

  subroutine refused(words)
    character(*), intent(in) :: words
    character(:), allocatable :: message

    message = haloscope_last_error()
    call require(status == HALOSCOPE_ERROR_ARGUMENT .and. index(message, words) > 0)
  end subroutine

  ! x is longer than the rank's part, and y is not contiguous.
  subroutine check_and_destroy(scale)
    integer, intent(in) :: scale

    y = 7
    call haloscope_multiply(a, 2*one, x, one, y(1, :), status)
    call require(status == HALOSCOPE_SUCCESS)
    call require(all(nint(y(1, :)) == 7 + 2*scale*(next**2 - own**2)) .and. all(nint(y(2, :)) == 7))
    call haloscope_destroy(a, status)
    call require(status == HALOSCOPE_SUCCESS)
  end subroutine
end program
