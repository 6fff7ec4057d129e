! Finds and refuses the buffers that gfortran does not pass where they lie. A flaw is a Flaw of flaws.hpp, or 0.
module dcgn_flaws
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char
  use dcgn_types
  use dcgn_calls, only: dcgn_comm_rank
  implicit none
  private
  public :: dcgn_flaw, dcgn_lasting_flaw, at_root, refused

  ! These two have no bind(c), so that flaws.cpp gets the compiler's own descriptor.
  interface
    integer(c_int) function dcgn_flaw(buf)
      import
      type(*), dimension(..), intent(in) :: buf
    end function

    ! For a buffer that is in use after the call.
    integer(c_int) function dcgn_lasting_flaw(buf)
      import
      type(*), dimension(..), intent(in) :: buf
    end function
  end interface

contains

  ! For a buffer that only the root uses, and that may be undefined on other ranks.
  integer(c_int) function at_root(flaw, root, comm)
    integer(c_int), intent(in) :: flaw, root
    type(dcgn_comm), intent(in) :: comm
    integer(c_int) :: rank, code
    at_root = 0
    if (flaw == 0) return
    call dcgn_comm_rank(comm, rank, code)
    if (code /= DCGN_SUCCESS) return
    if (rank == root) at_root = flaw
  end function

  logical function refused(name, flaws, ierror)
    character(*), intent(in) :: name
    integer(c_int), intent(in) :: flaws(:)
    integer(c_int), intent(out), optional :: ierror
    interface
      subroutine refuse(text, flaw, code) bind(c, name='dcgnFortranRefuse')
        import
        character(kind=c_char), intent(in) :: text(*)
        integer(c_int), intent(in) :: flaw
        integer(c_int), intent(out), optional :: code
      end subroutine
    end interface
    refused = any(flaws /= 0)
    if (refused) call refuse(name // c_null_char, maxval(flaws), ierror)
  end function
end module
