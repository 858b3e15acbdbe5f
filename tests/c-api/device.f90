! A Fortran program that has chosen its GPU keeps it, and the matrix goes there.
program device
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use haloscope
  implicit none
  interface
    integer(c_int) function retain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
      import
      type(c_ptr) :: context
      integer(c_int), value :: device
    end function
    integer(c_int) function set_current(context) bind(c, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function get_current(context) bind(c, name='cuCtxGetCurrent')
      import
      type(c_ptr) :: context
    end function
  end interface
  type(haloscope_matrix) :: a
  type(c_ptr) :: chosen
  integer :: status
  real(c_double) :: y(1)
  character(200) :: line

  call MPI_Init()
  if (retain(chosen, 2) /= 0) error stop
  if (set_current(chosen) /= 0) error stop
  call use_matrix('device=cuda', 'on GPU 2')
  call use_matrix('device=cuda,gpu=1', 'on GPU 1')
  print '(a)', 'rank 0 is done'
  call MPI_Finalize()

contains

  subroutine use_matrix(options, place)
    character(*), intent(in) :: options, place

    call haloscope_create(MPI_COMM_SELF%MPI_VAL, [1, 2], [1], [3d0], a, status, options=options)
    call check()
    call haloscope_update(a, [4d0], status)
    call check()
    call haloscope_multiply(a, 1d0, [2d0], 0d0, y, status)
    call check()
    call haloscope_describe(a, line, status)
    if (nint(y(1)) /= 8 .or. index(line, place) == 0) error stop 'wrong product or GPU'
    call haloscope_destroy(a, status)
    call check()
  end subroutine

  subroutine check()
    type(c_ptr) :: current

    if (status /= HALOSCOPE_SUCCESS) error stop 'a call failed'
    if (get_current(current) /= 0) error stop
    if (.not. c_associated(current, chosen)) error stop 'the context has changed'
  end subroutine
end program
