! DCGN for Fortran. docs/fortran.md is the reference.
!
! A call ends the job on an error, unless it is given ierror.
module dcgn
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char
  use dcgn_types
  use dcgn_calls
  use dcgn_blocking
  use dcgn_nonblocking
  use dcgn_logicals
  implicit none
  private :: c_char, c_int, c_null_char, start, described

contains

  ! It reads the library's flags from the command line, and starts MPI if need be.
  subroutine dcgn_init(runtime, ierror)
    type(dcgn_runtime), intent(inout) :: runtime
    integer(c_int), intent(out), optional :: ierror
    call start('', runtime, ierror)
  end subroutine

  ! The settings are the program's defaults, such as 'cpu_ranks=2 gpus=0'.
  subroutine dcgn_init_with(settings, runtime, ierror)
    character(*), intent(in) :: settings
    type(dcgn_runtime), intent(inout) :: runtime
    integer(c_int), intent(out), optional :: ierror
    call start(settings, runtime, ierror)
  end subroutine

  ! The same on a communicator of a running MPI. With mpi_f08, pass its MPI_VAL.
  subroutine dcgn_init_mpi(comm, settings, runtime, ierror)
    integer(c_int), intent(in) :: comm
    character(*), intent(in) :: settings
    type(dcgn_runtime), intent(inout) :: runtime
    integer(c_int), intent(out), optional :: ierror
    call start(settings, runtime, ierror, comm)
  end subroutine

  ! What a code means.
  function dcgn_error_string(code) result(text)
    integer(c_int), intent(in) :: code
    character(:), allocatable :: text
    text = described(code)
  end function

  ! The calling thread's latest error, with the call and its numbers.
  function dcgn_last_error() result(text)
    character(:), allocatable :: text
    text = described()
  end function

  subroutine start(settings, runtime, ierror, comm)
    character(*), intent(in) :: settings
    type(dcgn_runtime), intent(inout) :: runtime
    integer(c_int), intent(out), optional :: ierror
    integer(c_int), intent(in), optional :: comm
    interface
      subroutine init(joined, arguments, count, text, made, code) bind(c, name='dcgnFortranInit')
        import
        integer(c_int), intent(in), optional :: joined
        character(kind=c_char), intent(in) :: arguments(*), text(*)
        integer(c_int), intent(in) :: count
        type(dcgn_runtime), intent(inout) :: made
        integer(c_int), intent(out), optional :: code
      end subroutine
    end interface
    character(:), allocatable :: line, word
    integer :: i, length

    line = ''
    do i = 0, command_argument_count()
      call get_command_argument(i, length=length)
      allocate(character(length) :: word)
      if (length > 0) call get_command_argument(i, word)
      line = line // word // c_null_char
      deallocate(word)
    end do
    call init(comm, line, command_argument_count() + 1, settings // c_null_char, runtime, ierror)
  end subroutine

  ! Without a code, it describes the latest error.
  function described(code) result(text)
    integer(c_int), intent(in), optional :: code
    character(:), allocatable :: text
    interface
      subroutine describe(given, string, room, used) bind(c, name='dcgnFortranDescribe')
        import
        integer(c_int), intent(in), optional :: given
        character(kind=c_char), intent(out) :: string(*)
        integer(c_int), intent(in) :: room
        integer(c_int), intent(out) :: used
      end subroutine
    end interface
    character(2 * DCGN_MAX_ERROR_STRING) :: buffer
    integer(c_int) :: length

    call describe(code, buffer, len(buffer), length)
    text = buffer(:length)
  end function
end module
