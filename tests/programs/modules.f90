! A solver with modules that are named like PSBLAS's, and a GPU's work from streams.c.
module psb_desc_mod
contains
  integer function psb_cd_get_local_rows()
    psb_cd_get_local_rows = 100
  end function
end module

module psb_error_mod
contains
  subroutine psb_erractionsave(action)
    integer, intent(out) :: action
    action = 0
  end subroutine
end module

module psb_base_mod
  use mpi
  use psb_desc_mod
  use psb_error_mod
  interface
    subroutine gpu_step() bind(c)
    end subroutine
  end interface
contains
  subroutine psb_spmm(total, on_gpu)
    integer, intent(inout) :: total
    logical, intent(in) :: on_gpu
    integer :: action, row, error
    call psb_erractionsave(action)
    do row = 1, 200
      total = total + psb_cd_get_local_rows()
    end do
    if (on_gpu) call gpu_step()
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end subroutine
end module

program kernel
  use psb_base_mod
  integer :: total = 0, step, error
  call MPI_Init(error)
  do step = 1, 50
    call psb_spmm(total, command_argument_count() > 0)
  end do
  print '(i0)', total
  call MPI_Finalize(error)
end program
