! The calls of <dcgn/dcgn.h> as subroutines. calls.cpp and buffer_calls.cpp convert their arguments.
!
! A count or a stream has no declared type, so that it may be an integer of any kind. The directive lets a buffer
! have CUDA Fortran's device attribute, and other compilers take it for a comment.
module dcgn_calls
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_int64_t
  use dcgn_types
  implicit none
  private :: c_double, c_int, c_int64_t

  interface
    type(dcgn_message) function dcgn_message_cfi(buf, count, datatype, peer, tag, flaw) &
        bind(c, name='dcgnFortranMessage')
      import
      type(*), dimension(..), target, asynchronous :: buf
      !dir$ ignore_tkr(d) buf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(in) :: peer, tag, flaw
    end function

    real(c_double) function dcgn_wtime() bind(c, name='dcgn_wtime')
      import
    end function

    subroutine dcgn_abort(comm, code, ierror) bind(c, name='dcgnFortranAbort')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: code
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_finalize(runtime, ierror) bind(c, name='dcgnFortranFinalize')
      import
      type(dcgn_runtime), intent(inout) :: runtime
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_runtime_cpu_ranks(runtime, count, ierror) bind(c, name='dcgnFortranRuntimeCpuRanks')
      import
      type(dcgn_runtime), intent(in) :: runtime
      integer(c_int), intent(out) :: count
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_gpu_slots(runtime, gpu, count, ierror) bind(c, name='dcgnFortranGpuSlots')
      import
      type(dcgn_runtime), intent(in) :: runtime
      integer(c_int), intent(in) :: gpu
      integer(c_int), intent(out) :: count
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_gpu_device(runtime, gpu, device, ierror) bind(c, name='dcgnFortranGpuDevice')
      import
      type(dcgn_runtime), intent(in) :: runtime
      integer(c_int), intent(in) :: gpu
      integer(c_int), intent(out) :: device
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_attach(runtime, index, world, ierror) bind(c, name='dcgnFortranAttach')
      import
      type(dcgn_runtime), intent(in) :: runtime
      integer(c_int), intent(in) :: index
      type(dcgn_comm), intent(inout) :: world
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_stream_comm(runtime, gpu, stream, slot, world, ierror) &
        bind(c, name='dcgnFortranStreamComm')
      import
      type(dcgn_runtime), intent(in) :: runtime
      integer(c_int), intent(in) :: gpu, slot
      type(*), dimension(..), intent(in) :: stream
      type(dcgn_comm), intent(inout) :: world
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_detach(world, ierror) bind(c, name='dcgnFortranDetach')
      import
      type(dcgn_comm), intent(inout) :: world
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_comm_rank(comm, rank, ierror) bind(c, name='dcgnFortranCommRank')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(out) :: rank
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_comm_size(comm, size, ierror) bind(c, name='dcgnFortranCommSize')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(out) :: size
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_comm_dup(comm, newcomm, ierror) bind(c, name='dcgnFortranCommDup')
      import
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_comm), intent(inout) :: newcomm
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_comm_split(comm, color, key, newcomm, ierror) bind(c, name='dcgnFortranCommSplit')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: color, key
      type(dcgn_comm), intent(inout) :: newcomm
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_comm_split_type(comm, type, key, info, newcomm, ierror) &
        bind(c, name='dcgnFortranCommSplitType')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: type, key, info
      type(dcgn_comm), intent(inout) :: newcomm
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_comm_free(comm, ierror) bind(c, name='dcgnFortranCommFree')
      import
      type(dcgn_comm), intent(inout) :: comm
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_dims_create(nnodes, ndims, dims, ierror) bind(c, name='dcgnFortranDimsCreate')
      import
      integer(c_int), intent(in) :: nnodes, ndims
      integer(c_int), intent(inout) :: dims(*)
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_cart_create_int(comm, ndims, dims, periods, reorder, newcomm, ierror) &
        bind(c, name='dcgnFortranCartCreate')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: ndims, dims(*)
      integer(c_int), intent(in) :: periods(*), reorder
      type(dcgn_comm), intent(inout) :: newcomm
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_cart_sub_int(comm, remain, newcomm, ierror) bind(c, name='dcgnFortranCartSub')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: remain(*)
      type(dcgn_comm), intent(inout) :: newcomm
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_cartdim_get(comm, ndims, ierror) bind(c, name='dcgnFortranCartdimGet')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(out) :: ndims
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_cart_get_int(comm, maxdims, dims, periods, coords, ierror) &
        bind(c, name='dcgnFortranCartGet')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: maxdims
      integer(c_int), intent(out) :: dims(*), coords(*)
      integer(c_int), intent(out) :: periods(*)
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_cart_coords(comm, rank, maxdims, coords, ierror) bind(c, name='dcgnFortranCartCoords')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: rank, maxdims
      integer(c_int), intent(out) :: coords(*)
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_cart_rank(comm, coords, rank, ierror) bind(c, name='dcgnFortranCartRank')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: coords(*)
      integer(c_int), intent(out) :: rank
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_cart_shift(comm, direction, disp, source, dest, ierror) &
        bind(c, name='dcgnFortranCartShift')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(in) :: direction, disp
      integer(c_int), intent(out) :: source, dest
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_type_contiguous(count, oldtype, newtype, ierror) &
        bind(c, name='dcgnFortranTypeContiguous')
      import
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: oldtype
      type(dcgn_datatype), intent(inout) :: newtype
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_type_vector(count, blocklength, stride, oldtype, newtype, ierror) &
        bind(c, name='dcgnFortranTypeVector')
      import
      type(*), dimension(..), intent(in) :: count, blocklength, stride
      type(dcgn_datatype), intent(in) :: oldtype
      type(dcgn_datatype), intent(inout) :: newtype
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_type_create_subarray(ndims, sizes, subsizes, starts, order, oldtype, newtype, ierror) &
        bind(c, name='dcgnFortranTypeCreateSubarray')
      import
      integer(c_int), intent(in) :: ndims, sizes(*), subsizes(*), starts(*), order
      type(dcgn_datatype), intent(in) :: oldtype
      type(dcgn_datatype), intent(inout) :: newtype
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_type_commit(datatype, ierror) bind(c, name='dcgnFortranTypeCommit')
      import
      type(dcgn_datatype), intent(inout) :: datatype
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_type_size(datatype, size, ierror) bind(c, name='dcgnFortranTypeSize')
      import
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(out) :: size
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_send_cfi(buf, count, datatype, dest, tag, comm, ierror) bind(c, name='dcgnFortranSend')
      import
      type(*), dimension(..), intent(in), target :: buf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(in) :: dest, tag
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) buf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_recv_cfi(buf, count, datatype, source, tag, comm, status, ierror) &
        bind(c, name='dcgnFortranRecv')
      import
      type(*), dimension(..), intent(inout), target :: buf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(in) :: source, tag
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_status), target :: status
      !dir$ ignore_tkr(d) buf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_sendrecv_cfi(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, &
        source, recvtag, comm, status, ierror) bind(c, name='dcgnFortranSendrecv')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      type(*), dimension(..), intent(in) :: sendcount, recvcount
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      integer(c_int), intent(in) :: dest, sendtag, source, recvtag
      type(*), dimension(..), intent(inout), target :: recvbuf
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_status), target :: status
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_sendrecv_replace_cfi(buf, count, datatype, dest, sendtag, source, recvtag, comm, status, &
        ierror) bind(c, name='dcgnFortranSendrecvReplace')
      import
      type(*), dimension(..), intent(inout), target :: buf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(in) :: dest, sendtag, source, recvtag
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_status), target :: status
      !dir$ ignore_tkr(d) buf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_get_count(status, datatype, count, ierror) bind(c, name='dcgnFortranGetCount')
      import
      type(dcgn_status), intent(in) :: status
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(out) :: count
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_get_count_c(status, datatype, count, ierror) bind(c, name='dcgnFortranGetCountC')
      import
      type(dcgn_status), intent(in) :: status
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int64_t), intent(out) :: count
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_probe(source, tag, comm, status, ierror) bind(c, name='dcgnFortranProbe')
      import
      integer(c_int), intent(in) :: source, tag
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_status), target :: status
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_iprobe_int(source, tag, comm, flag, status, ierror) bind(c, name='dcgnFortranIprobe')
      import
      integer(c_int), intent(in) :: source, tag
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(out) :: flag
      type(dcgn_status), target :: status
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_isend_cfi(buf, count, datatype, dest, tag, comm, request, ierror) &
        bind(c, name='dcgnFortranIsend')
      import
      type(*), dimension(..), intent(in), target, asynchronous :: buf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(in) :: dest, tag
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_request), intent(inout) :: request
      !dir$ ignore_tkr(d) buf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_irecv_cfi(buf, count, datatype, source, tag, comm, request, ierror) &
        bind(c, name='dcgnFortranIrecv')
      import
      type(*), dimension(..), intent(inout), target, asynchronous :: buf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(in) :: source, tag
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_request), intent(inout) :: request
      !dir$ ignore_tkr(d) buf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_wait(request, status, ierror) bind(c, name='dcgnFortranWait')
      import
      type(dcgn_request), intent(inout) :: request
      type(dcgn_status), target :: status
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_waitall(count, requests, statuses, ierror) bind(c, name='dcgnFortranWaitall')
      import
      integer(c_int), intent(in) :: count
      type(dcgn_request), intent(inout) :: requests(*)
      type(dcgn_status), target :: statuses(*)
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_waitany(count, requests, index, status, ierror) bind(c, name='dcgnFortranWaitany')
      import
      integer(c_int), intent(in) :: count
      type(dcgn_request), intent(inout) :: requests(*)
      integer(c_int), intent(out) :: index
      type(dcgn_status), target :: status
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_test_int(request, flag, status, ierror) bind(c, name='dcgnFortranTest')
      import
      type(dcgn_request), intent(inout) :: request
      integer(c_int), intent(out) :: flag
      type(dcgn_status), target :: status
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_testall_int(count, requests, flag, statuses, ierror) &
        bind(c, name='dcgnFortranTestall')
      import
      integer(c_int), intent(in) :: count
      type(dcgn_request), intent(inout) :: requests(*)
      integer(c_int), intent(out) :: flag
      type(dcgn_status), target :: statuses(*)
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_testany_int(count, requests, index, flag, status, ierror) &
        bind(c, name='dcgnFortranTestany')
      import
      integer(c_int), intent(in) :: count
      type(dcgn_request), intent(inout) :: requests(*)
      integer(c_int), intent(out) :: index
      integer(c_int), intent(out) :: flag
      type(dcgn_status), target :: status
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_cancel(request, ierror) bind(c, name='dcgnFortranCancel')
      import
      type(dcgn_request), intent(inout) :: request
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_test_cancelled_int(status, flag, ierror) bind(c, name='dcgnFortranTestCancelled')
      import
      type(dcgn_status), intent(in) :: status
      integer(c_int), intent(out) :: flag
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_exchange_create(sendcount, sends, recvcount, receives, comm, exchange, ierror) &
        bind(c, name='dcgnFortranExchangeCreate')
      import
      integer(c_int), intent(in) :: sendcount, recvcount
      type(dcgn_message), intent(in) :: sends(*), receives(*)
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_exchange), intent(inout) :: exchange
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_exchange_start(exchange, ierror) bind(c, name='dcgnFortranExchangeStart')
      import
      type(dcgn_exchange), intent(in) :: exchange
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_exchange_test_int(exchange, flag, ierror) bind(c, name='dcgnFortranExchangeTest')
      import
      type(dcgn_exchange), intent(in) :: exchange
      integer(c_int), intent(out) :: flag
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_exchange_free(exchange, ierror) bind(c, name='dcgnFortranExchangeFree')
      import
      type(dcgn_exchange), intent(inout) :: exchange
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_barrier(comm, ierror) bind(c, name='dcgnFortranBarrier')
      import
      type(dcgn_comm), intent(in) :: comm
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_bcast_cfi(buffer, count, datatype, root, comm, ierror) bind(c, name='dcgnFortranBcast')
      import
      type(*), dimension(..), intent(inout), target :: buffer
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(in) :: root
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) buffer
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_reduce_cfi(sendbuf, recvbuf, count, datatype, op, root, comm, ierror) &
        bind(c, name='dcgnFortranReduce')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      type(*), dimension(..), intent(inout), target :: recvbuf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      type(dcgn_op), intent(in) :: op
      integer(c_int), intent(in) :: root
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_allreduce_cfi(sendbuf, recvbuf, count, datatype, op, comm, ierror) &
        bind(c, name='dcgnFortranAllreduce')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      type(*), dimension(..), intent(inout), target :: recvbuf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      type(dcgn_op), intent(in) :: op
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_reduce_scatter_block_cfi(sendbuf, recvbuf, recvcount, datatype, op, comm, ierror) &
        bind(c, name='dcgnFortranReduceScatterBlock')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      type(*), dimension(..), intent(inout), target :: recvbuf
      type(*), dimension(..), intent(in) :: recvcount
      type(dcgn_datatype), intent(in) :: datatype
      type(dcgn_op), intent(in) :: op
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_gather_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, &
        ierror) bind(c, name='dcgnFortranGather')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      type(*), dimension(..), intent(in) :: sendcount, recvcount
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target :: recvbuf
      integer(c_int), intent(in) :: root
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_allgather_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror) &
        bind(c, name='dcgnFortranAllgather')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      type(*), dimension(..), intent(in) :: sendcount, recvcount
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target :: recvbuf
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_gatherv_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, &
        comm, ierror) bind(c, name='dcgnFortranGatherv')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      type(*), dimension(..), intent(in) :: sendcount
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target :: recvbuf
      integer(c_int), intent(in) :: recvcounts(*), displs(*), root
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_scatterv_cfi(sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, &
        comm, ierror) bind(c, name='dcgnFortranScatterv')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      integer(c_int), intent(in) :: sendcounts(*), displs(*), root
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target :: recvbuf
      type(*), dimension(..), intent(in) :: recvcount
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_allgatherv_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, &
        comm, ierror) bind(c, name='dcgnFortranAllgatherv')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      type(*), dimension(..), intent(in) :: sendcount
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target :: recvbuf
      integer(c_int), intent(in) :: recvcounts(*), displs(*)
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_alltoallv_cfi(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, &
        recvtype, comm, ierror) bind(c, name='dcgnFortranAlltoallv')
      import
      type(*), dimension(..), intent(in), target :: sendbuf
      integer(c_int), intent(in) :: sendcounts(*), sdispls(*), recvcounts(*), rdispls(*)
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target :: recvbuf
      type(dcgn_comm), intent(in) :: comm
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_ibarrier(comm, request, ierror) bind(c, name='dcgnFortranIbarrier')
      import
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_request), intent(inout) :: request
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_ibcast_cfi(buffer, count, datatype, root, comm, request, ierror) &
        bind(c, name='dcgnFortranIbcast')
      import
      type(*), dimension(..), intent(inout), target, asynchronous :: buffer
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      integer(c_int), intent(in) :: root
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_request), intent(inout) :: request
      !dir$ ignore_tkr(d) buffer
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_ireduce_cfi(sendbuf, recvbuf, count, datatype, op, root, comm, request, ierror) &
        bind(c, name='dcgnFortranIreduce')
      import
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
    end subroutine

    subroutine dcgn_iallreduce_cfi(sendbuf, recvbuf, count, datatype, op, comm, request, ierror) &
        bind(c, name='dcgnFortranIallreduce')
      import
      type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
      type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
      type(*), dimension(..), intent(in) :: count
      type(dcgn_datatype), intent(in) :: datatype
      type(dcgn_op), intent(in) :: op
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_request), intent(inout) :: request
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_igather_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, &
        request, ierror) bind(c, name='dcgnFortranIgather')
      import
      type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
      type(*), dimension(..), intent(in) :: sendcount, recvcount
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
      integer(c_int), intent(in) :: root
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_request), intent(inout) :: request
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_iallgather_cfi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, &
        request, ierror) bind(c, name='dcgnFortranIallgather')
      import
      type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
      type(*), dimension(..), intent(in) :: sendcount, recvcount
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_request), intent(inout) :: request
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine

    subroutine dcgn_ialltoallv_cfi(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, &
        recvtype, comm, request, ierror) bind(c, name='dcgnFortranIalltoallv')
      import
      type(*), dimension(..), intent(in), target, asynchronous :: sendbuf
      integer(c_int), intent(in) :: sendcounts(*), sdispls(*), recvcounts(*), rdispls(*)
      type(dcgn_datatype), intent(in) :: sendtype, recvtype
      type(*), dimension(..), intent(inout), target, asynchronous :: recvbuf
      type(dcgn_comm), intent(in) :: comm
      type(dcgn_request), intent(inout) :: request
      !dir$ ignore_tkr(d) sendbuf, (d) recvbuf
      integer(c_int), intent(out), optional :: ierror
    end subroutine
  end interface

  ! These have the arguments of another call.
  procedure(dcgn_runtime_cpu_ranks), bind(c, name='dcgnFortranRuntimeGpus') :: dcgn_runtime_gpus
  procedure(dcgn_type_commit), bind(c, name='dcgnFortranTypeFree') :: dcgn_type_free
  procedure(dcgn_send_cfi), bind(c, name='dcgnFortranSsend') :: dcgn_ssend_cfi
  procedure(dcgn_isend_cfi), bind(c, name='dcgnFortranIssend') :: dcgn_issend_cfi
  procedure(dcgn_exchange_start), bind(c, name='dcgnFortranExchangeWait') :: dcgn_exchange_wait
  procedure(dcgn_allreduce_cfi), bind(c, name='dcgnFortranScan') :: dcgn_scan_cfi
  procedure(dcgn_allreduce_cfi), bind(c, name='dcgnFortranExscan') :: dcgn_exscan_cfi
  procedure(dcgn_gather_cfi), bind(c, name='dcgnFortranScatter') :: dcgn_scatter_cfi
  procedure(dcgn_allgather_cfi), bind(c, name='dcgnFortranAlltoall') :: dcgn_alltoall_cfi
  procedure(dcgn_igather_cfi), bind(c, name='dcgnFortranIscatter') :: dcgn_iscatter_cfi
  procedure(dcgn_iallgather_cfi), bind(c, name='dcgnFortranIalltoall') :: dcgn_ialltoall_cfi
end module
