! Haloscope's distributed sparse product for Fortran. haloscope.h describes each call.
!
! Build with `mpifort prog.f90 $(pkg-config --cflags --libs haloscope)`. With another compiler than
! the installation's, compile this file with the program.
module haloscope
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: haloscope_create, haloscope_multiply, haloscope_update, haloscope_describe
  public :: haloscope_destroy, haloscope_last_error

  integer, parameter, public :: HALOSCOPE_SUCCESS = 0, HALOSCOPE_ERROR_ARGUMENT = 1, &
    HALOSCOPE_ERROR_OPTIONS = 2, HALOSCOPE_ERROR_UNSUPPORTED = 3, HALOSCOPE_ERROR_DEVICE = 4, &
    HALOSCOPE_ERROR_MPI = 5, HALOSCOPE_ERROR_INTERNAL = 6

  type, public :: haloscope_matrix
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! call haloscope_create(comm, row_offsets, columns, values, matrix, status
  !                       [, options] [, local_cols] [, zero_based])
  !
  ! The rank has size(row_offsets) - 1 rows, and as many entries of x unless local_cols says
  ! otherwise. Offsets and columns are integers of 32 or 64 bits, and count from 1 unless zero_based
  ! is true. With mpi_f08, pass comm%MPI_VAL.
  interface haloscope_create
    module procedure create_32, create_64
  end interface

  ! An array and its size, which lets the library refuse one that is too short.
  type, bind(C) :: span
    type(c_ptr) :: start = c_null_ptr
    integer(c_size_t) :: len = 0
  end type

  type, bind(C) :: csr
    type(span) :: row_offsets, columns, values
    integer(c_int64_t) :: local_cols
    logical(c_bool) :: is_64_bit, is_zero_based
  end type

  interface
    integer(c_int) function c_create(comm, rows, options, handle) bind(C, name='haloscope_fortran_create')
      import
      integer(c_int), value :: comm
      type(csr), intent(in) :: rows
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: handle
    end function

    integer(c_int) function c_multiply(handle, alpha, x, beta, y) bind(C, name='haloscope_fortran_multiply')
      import
      type(c_ptr), value :: handle
      real(c_double), value :: alpha, beta
      type(span) :: x, y
    end function

    integer(c_int) function c_update(handle, values) bind(C, name='haloscope_fortran_update')
      import
      type(c_ptr), value :: handle
      type(span), intent(in) :: values
    end function

    integer(c_int) function c_describe(handle, text, size) bind(C, name='haloscope_describe')
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(inout) :: text(*)
      integer(c_size_t), value :: size
    end function

    integer(c_int) function c_destroy(handle) bind(C, name='haloscope_destroy')
      import
      type(c_ptr), intent(inout) :: handle
    end function

    type(c_ptr) function c_last_error() bind(C, name='haloscope_last_error')
      import
    end function

    integer(c_size_t) function strlen(text) bind(C, name='strlen')
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  recursive subroutine create_32(comm, row_offsets, columns, values, matrix, status, options, local_cols, zero_based)
    integer, intent(in) :: comm
    integer(c_int32_t), intent(in), contiguous, target :: row_offsets(:), columns(:)
    real(c_double), intent(in), contiguous, target :: values(:)
    type(haloscope_matrix), intent(out) :: matrix
    integer, intent(out) :: status
    character(*), intent(in), optional :: options
    integer, intent(in), optional :: local_cols
    logical, intent(in), optional :: zero_based
    type(csr) :: rows

    if (size(row_offsets) > 0) rows%row_offsets = span(c_loc(row_offsets), size(row_offsets, kind=c_size_t))
    if (size(columns) > 0) rows%columns = span(c_loc(columns), size(columns, kind=c_size_t))
    rows%values = span_of(values)
    rows%is_64_bit = .false.
    status = created(comm, rows, matrix, options, local_cols, zero_based)
  end subroutine

  recursive subroutine create_64(comm, row_offsets, columns, values, matrix, status, options, local_cols, zero_based)
    integer, intent(in) :: comm
    integer(c_int64_t), intent(in), contiguous, target :: row_offsets(:), columns(:)
    real(c_double), intent(in), contiguous, target :: values(:)
    type(haloscope_matrix), intent(out) :: matrix
    integer, intent(out) :: status
    character(*), intent(in), optional :: options
    integer, intent(in), optional :: local_cols
    logical, intent(in), optional :: zero_based
    type(csr) :: rows

    if (size(row_offsets) > 0) rows%row_offsets = span(c_loc(row_offsets), size(row_offsets, kind=c_size_t))
    if (size(columns, kind=c_size_t) > 0) rows%columns = span(c_loc(columns), size(columns, kind=c_size_t))
    rows%values = span_of(values)
    rows%is_64_bit = .true.
    status = created(comm, rows, matrix, options, local_cols, zero_based)
  end subroutine

  recursive integer function created(comm, rows, matrix, options, local_cols, zero_based) result(status)
    integer, intent(in) :: comm
    type(csr), intent(inout) :: rows
    type(haloscope_matrix), intent(out) :: matrix
    character(*), intent(in), optional :: options
    integer, intent(in), optional :: local_cols
    logical, intent(in), optional :: zero_based

    rows%local_cols = max(rows%row_offsets%len - 1, 0_c_size_t)
    if (present(local_cols)) rows%local_cols = local_cols
    rows%is_zero_based = .false.
    if (present(zero_based)) rows%is_zero_based = zero_based
    if (present(options)) then
      status = c_create(int(comm, c_int), rows, options//c_null_char, matrix%handle)
    else
      status = c_create(int(comm, c_int), rows, c_null_char, matrix%handle)
    end if
  end function

  ! y = alpha A x + beta y. The arrays may be longer than this rank's parts.
  recursive subroutine haloscope_multiply(matrix, alpha, x, beta, y, status)
    type(haloscope_matrix), intent(in) :: matrix
    real(c_double), intent(in) :: alpha, beta
    real(c_double), intent(in), contiguous, target :: x(:)
    real(c_double), intent(inout), contiguous, target :: y(:)
    integer, intent(out) :: status

    status = c_multiply(matrix%handle, alpha, span_of(x), beta, span_of(y))
  end subroutine

  recursive subroutine haloscope_update(matrix, values, status)
    type(haloscope_matrix), intent(in) :: matrix
    real(c_double), intent(in), contiguous, target :: values(:)
    integer, intent(out) :: status

    status = c_update(matrix%handle, span_of(values))
  end subroutine

  recursive subroutine haloscope_describe(matrix, text, status)
    type(haloscope_matrix), intent(in) :: matrix
    character(*), intent(out) :: text
    integer, intent(out) :: status
    character(len(text) + 1, c_char) :: terminated

    terminated = c_null_char
    status = c_describe(matrix%handle, terminated, len(terminated, c_size_t))
    text = terminated(:index(terminated, c_null_char) - 1)
  end subroutine

  recursive subroutine haloscope_destroy(matrix, status)
    type(haloscope_matrix), intent(inout) :: matrix
    integer, intent(out) :: status

    status = c_destroy(matrix%handle)
  end subroutine

  recursive function haloscope_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)

    call c_f_pointer(c_last_error(), letters, [strlen(c_last_error())])
    allocate (character(size(letters)) :: message)
    if (size(letters) > 0) message = transfer(letters, message)
  end function

  recursive type(span) function span_of(array)
    real(c_double), intent(in), contiguous, target :: array(:)

    if (size(array, kind=c_size_t) > 0) span_of = span(c_loc(array), size(array, kind=c_size_t))
  end function
end module
