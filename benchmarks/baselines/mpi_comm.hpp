// MPI_COMM_WORLD in DCGN's spelling, so that plain MPI plays the very same patterns. Each member is one MPI
// call.
#pragma once

#include <dcgn/ops.hpp>
#include <dcgn/types.hpp>
#include <vector>

#include "harness/processes.hpp"
#include "harness/repeat.hpp"

namespace bench {

/// Counts fit an int, since a size is at most 1 GiB.
class MpiComm : public OneThread {
 public:
  static_assert(sizeof(MPI_Request) <= requestBytes);  // NOLINT(bugprone-sizeof-expression): a handle's size

  explicit MpiComm(const Processes& processes) : rank_(processes.rank()), size_(processes.size()) {}

  int rank() const { return rank_; }
  int size() const { return size_; }

  void send(int dst, const char* data, int bytes, int tag) const {
    checkMpi(MPI_Send(data, bytes, MPI_BYTE, dst, tag, world_), "MPI_Send");
  }

  dcgn::CommStatus recv(int src, char* data, int bytes, int tag) const {
    MPI_Status status;
    checkMpi(MPI_Recv(data, bytes, MPI_BYTE, rankOf(src), tag == dcgn::anyTag ? MPI_ANY_TAG : tag, world_,
                      &status),
             "MPI_Recv");
    return {status.MPI_SOURCE, status.MPI_TAG};
  }

  void sendRecv(int dst, const char* out, int outBytes, int src, char* in, int inBytes, int sendTag,
                int recvTag) const {
    checkMpi(MPI_Sendrecv(out, outBytes, MPI_BYTE, rankOf(dst), sendTag, in, inBytes, MPI_BYTE, rankOf(src),
                          recvTag, world_, MPI_STATUS_IGNORE),
             "MPI_Sendrecv");
  }

  MPI_Request isend(int dst, const char* data, int bytes, int tag) const {
    MPI_Request request;
    checkMpi(MPI_Isend(data, bytes, MPI_BYTE, dst, tag, world_, &request), "MPI_Isend");
    return request;
  }

  MPI_Request irecv(int src, char* data, int bytes, int tag) const {
    MPI_Request request;
    checkMpi(MPI_Irecv(data, bytes, MPI_BYTE, src, tag, world_, &request), "MPI_Irecv");
    return request;
  }

  void wait(MPI_Request& request) const { checkMpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait"); }

  void waitAll(MPI_Request* requests, int count) const {
    checkMpi(MPI_Waitall(count, requests, MPI_STATUSES_IGNORE), "MPI_Waitall");
  }

  void barrier() const { checkMpi(MPI_Barrier(world_), "MPI_Barrier"); }

  void broadcast(int root, char* data, int bytes) const {
    checkMpi(MPI_Bcast(data, bytes, MPI_BYTE, root, world_), "MPI_Bcast");
  }

  void reduce(int root, const double* in, double* out, int count, dcgn::Sum) const {
    checkMpi(MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, root, world_), "MPI_Reduce");
  }

  void allReduce(const double* in, double* out, int count, dcgn::Sum) const {
    checkMpi(MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, world_), "MPI_Allreduce");
  }

  void scan(const double* in, double* out, int count, dcgn::Sum) const {
    checkMpi(MPI_Scan(in, out, count, MPI_DOUBLE, MPI_SUM, world_), "MPI_Scan");
  }

  void reduceScatter(const double* in, double* out, int each, dcgn::Sum) const {
    checkMpi(MPI_Reduce_scatter_block(in, out, each, MPI_DOUBLE, MPI_SUM, world_),
             "MPI_Reduce_scatter_block");
  }

  void gather(int root, const char* in, char* out, int each) const {
    checkMpi(MPI_Gather(in, each, MPI_BYTE, out, each, MPI_BYTE, root, world_), "MPI_Gather");
  }

  void scatter(int root, const char* in, char* out, int each) const {
    checkMpi(MPI_Scatter(in, each, MPI_BYTE, out, each, MPI_BYTE, root, world_), "MPI_Scatter");
  }

  void allGather(const char* in, char* out, int each) const {
    checkMpi(MPI_Allgather(in, each, MPI_BYTE, out, each, MPI_BYTE, world_), "MPI_Allgather");
  }

  void allToAll(const char* in, char* out, int each) const {
    checkMpi(MPI_Alltoall(in, each, MPI_BYTE, out, each, MPI_BYTE, world_), "MPI_Alltoall");
  }

  /// MPI counts in int. Narrowing the arrays allocates nothing after the first call.
  void allToAllV(const char* in, const std::size_t* inCounts, const std::size_t* inOffsets, char* out,
                 const std::size_t* outCounts, const std::size_t* outOffsets) const {
    const auto narrow = [&](int which, const std::size_t* values) {
      narrowed_[which].assign(values, values + size_);
      return narrowed_[which].data();
    };
    checkMpi(MPI_Alltoallv(in, narrow(0, inCounts), narrow(1, inOffsets), MPI_BYTE, out, narrow(2, outCounts),
                           narrow(3, outOffsets), MPI_BYTE, world_),
             "MPI_Alltoallv");
  }

 private:
  static int rankOf(int rank) {
    return rank == dcgn::anySource ? MPI_ANY_SOURCE : rank == dcgn::noRank ? MPI_PROC_NULL : rank;
  }

  MPI_Comm world_ = MPI_COMM_WORLD;
  int rank_, size_;
  mutable std::vector<int> narrowed_[4];
};

}  // namespace bench
