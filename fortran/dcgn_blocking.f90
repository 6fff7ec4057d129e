! The blocking calls that have a buffer. They check it and pass it on, so that a program calls a procedure
! without bind(c). Given one with it, gfortran moves an allocatable array `p` whose component `p%x` is the buffer,
! and cannot compile a vector subscript. Here it makes a copy of those, and still of no plain section.
module dcgn_blocking
  use, intrinsic :: iso_c_binding, only: c_int
  use dcgn_types
  use dcgn_calls
  use dcgn_flaws
  implicit none
  private
  public :: dcgn_send, dcgn_ssend, dcgn_recv, dcgn_sendrecv, dcgn_sendrecv_replace, dcgn_bcast, dcgn_reduce, &
      dcgn_allreduce, dcgn_scan, dcgn_exscan, dcgn_reduce_scatter_block, dcgn_gather, dcgn_scatter, &
      dcgn_allgather, dcgn_alltoall, dcgn_gatherv, dcgn_scatterv, dcgn_allgatherv, dcgn_alltoallv

contains

  subroutine dcgn_send(buf, count, datatype, dest, tag, comm, ierror)
    type(*), dimension(..), intent(in), target :: buf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: dest, tag
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) buf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_send', [dcgn_flaw(buf)], ierror)) return
    call dcgn_send_cfi(buf, count, datatype, dest, tag, comm, ierror)
  end subroutine

  subroutine dcgn_ssend(buf, count, datatype, dest, tag, comm, ierror)
    type(*), dimension(..), intent(in), target :: buf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: dest, tag
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) buf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_ssend', [dcgn_flaw(buf)], ierror)) return
    call dcgn_ssend_cfi(buf, count, datatype, dest, tag, comm, ierror)
  end subroutine

  subroutine dcgn_recv(buf, count, datatype, source, tag, comm, status, ierror)
    type(*), dimension(..), intent(inout), target :: buf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: source, tag
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_status), target :: status
    !dir$ ignore_tkr(d) buf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_recv', [dcgn_flaw(buf)], ierror)) return
    call dcgn_recv_cfi(buf, count, datatype, source, tag, comm, status, ierror)
  end subroutine

  subroutine dcgn_sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, &
      source, recvtag, comm, status, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    integer(c_int), intent(in) :: dest, sendtag, source, recvtag
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_status), target :: status
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_sendrecv', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_sendrecv_cfi(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, &
        source, recvtag, comm, status, ierror)
  end subroutine

  subroutine dcgn_sendrecv_replace(buf, count, datatype, dest, sendtag, source, recvtag, comm, status, &
      ierror)
    type(*), dimension(..), intent(inout), target :: buf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: dest, sendtag, source, recvtag
    type(dcgn_comm), intent(in) :: comm
    type(dcgn_status), target :: status
    !dir$ ignore_tkr(d) buf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_sendrecv_replace', [dcgn_flaw(buf)], ierror)) return
    call dcgn_sendrecv_replace_cfi(buf, count, datatype, dest, sendtag, source, recvtag, comm, status, &
        ierror)
  end subroutine

  subroutine dcgn_bcast(buffer, count, datatype, root, comm, ierror)
    type(*), dimension(..), intent(inout), target :: buffer
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    integer(c_int), intent(in) :: root
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) buffer
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_bcast', [dcgn_flaw(buffer)], ierror)) return
    call dcgn_bcast_cfi(buffer, count, datatype, root, comm, ierror)
  end subroutine

  subroutine dcgn_reduce(sendbuf, recvbuf, count, datatype, op, root, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    type(dcgn_op), intent(in) :: op
    integer(c_int), intent(in) :: root
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_reduce', [dcgn_flaw(sendbuf), at_root(dcgn_flaw(recvbuf), root, comm)], &
        ierror)) return
    call dcgn_reduce_cfi(sendbuf, recvbuf, count, datatype, op, root, comm, ierror)
  end subroutine

  subroutine dcgn_allreduce(sendbuf, recvbuf, count, datatype, op, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    type(dcgn_op), intent(in) :: op
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_allreduce', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_allreduce_cfi(sendbuf, recvbuf, count, datatype, op, comm, ierror)
  end subroutine

  subroutine dcgn_scan(sendbuf, recvbuf, count, datatype, op, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    type(dcgn_op), intent(in) :: op
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_scan', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_scan_cfi(sendbuf, recvbuf, count, datatype, op, comm, ierror)
  end subroutine

  subroutine dcgn_exscan(sendbuf, recvbuf, count, datatype, op, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(*), dimension(..), intent(in) :: count
    type(dcgn_datatype), intent(in) :: datatype
    type(dcgn_op), intent(in) :: op
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_exscan', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_exscan_cfi(sendbuf, recvbuf, count, datatype, op, comm, ierror)
  end subroutine

  subroutine dcgn_reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(*), dimension(..), intent(in) :: recvcount
    type(dcgn_datatype), intent(in) :: datatype
    type(dcgn_op), intent(in) :: op
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_reduce_scatter_block', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_reduce_scatter_block_cfi(sendbuf, recvbuf, recvcount, datatype, op, comm, ierror)
  end subroutine

  subroutine dcgn_gather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target :: recvbuf
    integer(c_int), intent(in) :: root
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_gather', [dcgn_flaw(sendbuf), at_root(dcgn_flaw(recvbuf), root, comm)], &
        ierror)) return
    call dcgn_gather_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, ierror)
  end subroutine

  subroutine dcgn_scatter(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target :: recvbuf
    integer(c_int), intent(in) :: root
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_scatter', [at_root(dcgn_flaw(sendbuf), root, comm), dcgn_flaw(recvbuf)], &
        ierror)) return
    call dcgn_scatter_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, ierror)
  end subroutine

  subroutine dcgn_allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_allgather', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_allgather_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
  end subroutine

  subroutine dcgn_alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount, recvcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_alltoall', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_alltoall_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
  end subroutine

  subroutine dcgn_gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm, &
      ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target :: recvbuf
    integer(c_int), intent(in) :: recvcounts(*), displs(*), root
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_gatherv', [dcgn_flaw(sendbuf), at_root(dcgn_flaw(recvbuf), root, comm)], &
        ierror)) return
    call dcgn_gatherv_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm, &
        ierror)
  end subroutine

  subroutine dcgn_scatterv(sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, comm, &
      ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    integer(c_int), intent(in) :: sendcounts(*), displs(*), root
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(*), dimension(..), intent(in) :: recvcount
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_scatterv', [at_root(dcgn_flaw(sendbuf), root, comm), dcgn_flaw(recvbuf)], &
        ierror)) return
    call dcgn_scatterv_cfi(sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, comm, &
        ierror)
  end subroutine

  subroutine dcgn_allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm, &
      ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    type(*), dimension(..), intent(in) :: sendcount
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target :: recvbuf
    integer(c_int), intent(in) :: recvcounts(*), displs(*)
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_allgatherv', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_allgatherv_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm, &
        ierror)
  end subroutine

  subroutine dcgn_alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
      comm, ierror)
    type(*), dimension(..), intent(in), target :: sendbuf
    integer(c_int), intent(in) :: sendcounts(*), sdispls(*), recvcounts(*), rdispls(*)
    type(dcgn_datatype), intent(in) :: sendtype, recvtype
    type(*), dimension(..), intent(inout), target :: recvbuf
    type(dcgn_comm), intent(in) :: comm
    !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
    integer(c_int), intent(out), optional :: ierror
    if (refused('dcgn_alltoallv', [dcgn_flaw(sendbuf), dcgn_flaw(recvbuf)], ierror)) return
    call dcgn_alltoallv_cfi(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
        comm, ierror)
  end subroutine
end module
