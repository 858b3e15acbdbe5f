! Haloscope's regions and phases for Fortran.
!
! Compile this file with the program. It needs no library of ours: its two calls record when the
! program runs under mpi-record, and do nothing otherwise. With a glibc before 2.34, link with -ldl.
module haloscope_regions
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: haloscope_begin, haloscope_end

  abstract interface
    subroutine begin_in_c(region, phase) bind(C)
      import :: c_char
      character(kind=c_char), intent(in) :: region(*), phase(*)
    end subroutine

    subroutine end_in_c(region) bind(C)
      import :: c_char
      character(kind=c_char), intent(in) :: region(*)
    end subroutine
  end interface

  interface
    type(c_funptr) function dlsym(handle, name) bind(C, name='dlsym')
      import :: c_char, c_funptr, c_ptr
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  ! Threads that come first at the same time all store the same values.
  logical, volatile, save :: has_looked = .false.
  type(c_funptr), volatile, save :: recorder_begin = c_null_funptr, recorder_end = c_null_funptr

contains

  ! Begins a visit of `region` on this thread. A `phase` names the phase of this visit and of all
  ! inside it. Trailing blanks are no part of either name.
  recursive subroutine haloscope_begin(region, phase)
    character(*), intent(in) :: region
    character(*), intent(in), optional :: phase
    procedure(begin_in_c), pointer :: record

    if (.not. is_recorded()) return
    call c_f_procpointer(recorder_begin, record)
    if (present(phase)) then
      call record(trim(region)//c_null_char, trim(phase)//c_null_char)
    else
      call record(trim(region)//c_null_char, c_null_char)
    end if
  end subroutine

  ! Ends this thread's innermost visit of `region`.
  recursive subroutine haloscope_end(region)
    character(*), intent(in) :: region
    procedure(end_in_c), pointer :: record

    if (.not. is_recorded()) return
    call c_f_procpointer(recorder_end, record)
    call record(trim(region)//c_null_char)
  end subroutine

  recursive logical function is_recorded()
    if (.not. has_looked) then
      ! The null handle is RTLD_DEFAULT.
      recorder_begin = dlsym(c_null_ptr, 'haloscope_record_begin'//c_null_char)
      recorder_end = dlsym(c_null_ptr, 'haloscope_record_end'//c_null_char)
      has_looked = .true.
    end if
    is_recorded = c_associated(recorder_begin) .and. c_associated(recorder_end)
  end function
end module
