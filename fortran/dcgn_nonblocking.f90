! The calls whose buffer is in use after they return. Like those of dcgn_blocking they have no bind(c), so gfortran
! leaves an array alone and passes a copy of its component. That copy ends with the call, and so is refused.
module dcgn_nonblocking
  use, intrinsic :: iso_c_binding, only: c_int
  use dcgn_types
  use dcgn_calls
  use dcgn_flaws
  implicit none
  private
  public :: dcgn_message, dcgn_isend, dcgn_issend, dcgn_irecv, dcgn_ibcast, dcgn_ireduce, dcgn_iallreduce, &
      dcgn_igather, dcgn_iscatter, dcgn_iallgather, dcgn_ialltoall, dcgn_ialltoallv

  interface dcgn_message
    module procedure message_of
  end interface

contains

  ! It has no ierror, so the message keeps its flaw for dcgn_exchange_create to refuse.
  type(dcgn_message) function message_of(buf, count, datatype, peer, tag)
    type(*), dimension(..), target, asynchronous :: buf
    !dir$ ignore_tkr(d) buf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: peer, tag
    message_of = dcgn_message_cfi(buf, count, datatype, peer, tag, dcgn_lasting_flaw(buf))
  end function

  subroutine dcgn_isend(buf, count, datatype, dest, tag, comm, request, ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: buf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: dest, tag
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) buf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_isend', [dcgn_lasting_flaw(buf)], ierror)) return
    call dcgn_isend_cfi(buf, count, datatype, dest, tag, comm, request, ierror)
  end subroutine

  subroutine dcgn_issend(buf, count, datatype, dest, tag, comm, request, ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: buf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: dest, tag
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) buf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_issend', [dcgn_lasting_flaw(buf)], ierror)) return
    call dcgn_issend_cfi(buf, count, datatype, dest, tag, comm, request, ierror)
  end subroutine

  subroutine dcgn_irecv(buf, count, datatype, source, tag, comm, request, ierror)
    type(*), dimension(..), intent(inout), target, asynchronous :: buf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: source, tag
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) buf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_irecv', [dcgn_lasting_flaw(buf)], ierror)) return
    call dcgn_irecv_cfi(buf, count, datatype, source, tag, comm, request, ierror)
  end subroutine

  subroutine dcgn_ibcast(buffer, count, datatype, root, comm, request, ierror)
    type(*), dimension(..), intent(inout), target, asynchronous :: buffer
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: root
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) buffer
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_ibcast', [dcgn_lasting_flaw(buffer)], ierror)) return
    call dcgn_ibcast_cfi(buffer, count, datatype, root, comm, request, ierror)
  end subroutine

  subroutine dcgn_ireduce(sendbuf, recvbuf, count, datatype, op, root, comm, request, ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
    type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    type(dcgn_op), intent(in) :: op
    integer(c_int), intent(in) :: root
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_ireduce', [dcgn_lasting_flaw(sendbuf), &
        at_root(dcgn_lasting_flaw(recvbuf), root, comm)], ierror)) return
    call dcgn_ireduce_cfi(sendbuf, recvbuf, count, datatype, op, root, comm, request, ierror)
  end subroutine

  subroutine dcgn_iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request, ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
    type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    type(dcgn_op), intent(in) :: op
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_iallreduce', [dcgn_lasting_flaw(sendbuf), dcgn_lasting_flaw(recvbuf)], ierror)) return
    call dcgn_iallreduce_cfi(sendbuf, recvbuf, count, datatype, op, comm, request, ierror)
  end subroutine

  subroutine dcgn_igather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, request, &
      ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
    integer(c_int), intent(in) :: root
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_igather', [dcgn_lasting_flaw(sendbuf), &
        at_root(dcgn_lasting_flaw(recvbuf), root, comm)], ierror)) return
    call dcgn_igather_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, request, &
        ierror)
  end subroutine

  subroutine dcgn_iscatter(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, request, &
      ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
    integer(c_int), intent(in) :: root
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_iscatter', [at_root(dcgn_lasting_flaw(sendbuf), root, comm), &
        dcgn_lasting_flaw(recvbuf)], ierror)) return
    call dcgn_iscatter_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, request, &
        ierror)
  end subroutine

  subroutine dcgn_iallgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request, &
      ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_iallgather', [dcgn_lasting_flaw(sendbuf), dcgn_lasting_flaw(recvbuf)], ierror)) return
    call dcgn_iallgather_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request, &
        ierror)
  end subroutine

  subroutine dcgn_ialltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request, &
      ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_ialltoall', [dcgn_lasting_flaw(sendbuf), dcgn_lasting_flaw(recvbuf)], ierror)) return
    call dcgn_ialltoall_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request, &
        ierror)
  end subroutine

  subroutine dcgn_ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
      comm, request, ierror)
    type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
    integer(c_int), intent(in) :: sendcounts(*), sdispls(*), recvcounts(*), rdispls(*)
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_request), intent(inout) :: request
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_ialltoallv', [dcgn_lasting_flaw(sendbuf), dcgn_lasting_flaw(recvbuf)], ierror)) return
    call dcgn_ialltoallv_cfi(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
        comm, request, ierror)
  end subroutine
end module
