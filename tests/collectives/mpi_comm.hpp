// The oracle: DCGN's interface as plain MPI calls, so that a process can play one rank of a case.
// MPI's default error handler ends the job, so no result needs checking.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "collectives/mpi_types.hpp"

namespace ranks::collectives {

class MpiComm {
  using Count = std::size_t;
  using Counts = const std::size_t*;

  struct Started {
    std::vector<MPI_Request> requests;
    std::vector<std::vector<int>> tables;
    std::vector<std::vector<char>> inputs;
  };

 public:
  MpiComm() = default;
  static MpiComm world() { return {MPI_COMM_WORLD, std::make_shared<Started>()}; }

  explicit operator bool() const { return comm_ != MPI_COMM_NULL; }
  int rank() const { return ask(MPI_Comm_rank); }
  int size() const { return ask(MPI_Comm_size); }
  static int slot() { return -1; }
  static int threadRank() { return 0; }
  static int threadCount() { return 1; }
  static void sync() {}
  void abort(int code) const { MPI_Abort(comm_, code); }

  MpiComm split(int color, int key) const {
    MpiComm made = *this;
    MPI_Comm_split(comm_, color == dcgn::noColor ? MPI_UNDEFINED : color, key, &made.comm_);
    return made;
  }
  MpiComm duplicate() const {
    MpiComm made = *this;
    MPI_Comm_dup(comm_, &made.comm_);
    return made;
  }
  // Left for MPI_Finalize: Open MPI 4.1 has crashed in scripts that freed one with a collective in progress.
  void release() { comm_ = MPI_COMM_NULL; }

  CommStatus barrier() const { return call(MPI_Barrier); }
  template <class T>
  CommStatus broadcast(int root, T* data, Count count) const {
    return call(MPI_Bcast, data, count, typeOf<T>(), root);
  }

  template <class T, class Op>
  CommStatus reduce(int root, const T* in, T* out, Count count, Op op) const {
    const bool isRoot = rank() == root;
    return call(MPI_Reduce, source(in, out, isRoot), isRoot ? out : nullptr, count, typeOf<T>(), opOf(op),
                root);
  }
  template <class T, class Op>
  CommStatus allReduce(const T* in, T* out, Count count, Op op) const {
    return call(MPI_Allreduce, source(in, out), out, count, typeOf<T>(), opOf(op));
  }
  template <class T, class Op>
  CommStatus scan(const T* in, T* out, Count count, Op op) const {
    return call(MPI_Scan, source(in, out), out, count, typeOf<T>(), opOf(op));
  }
  // MPI leaves rank 0's result undefined, where DCGN leaves the buffer untouched.
  template <class T, class Op>
  CommStatus exclusiveScan(const T* in, T* out, Count count, Op op) const {
    std::vector<T> ignored(count + 1);
    const bool isFirst = rank() == 0;
    return call(MPI_Exscan, source(in, out, !isFirst), isFirst ? ignored.data() : out, count, typeOf<T>(),
                opOf(op));
  }
  template <class T, class Op>
  CommStatus reduceScatter(const T* in, T* out, Count count, Op op) const {
    return call(MPI_Reduce_scatter_block, source(in, out), out, count, typeOf<T>(), opOf(op));
  }

  template <class T>
  CommStatus gather(int root, const T* in, T* out, Count count) const {
    return call(MPI_Gather, source(in, out, rank() == root), count, typeOf<T>(), out, count, typeOf<T>(),
                root);
  }
  template <class T>
  CommStatus scatter(int root, const T* in, T* out, Count count) const {
    return call(MPI_Scatter, in, count, typeOf<T>(), target(in, out, root), count, typeOf<T>(), root);
  }
  template <class T>
  CommStatus allGather(const T* in, T* out, Count count) const {
    return call(MPI_Allgather, source(in, out), count, typeOf<T>(), out, count, typeOf<T>());
  }
  template <class T>
  CommStatus allToAll(const T* in, T* out, Count count) const {
    return call(MPI_Alltoall, source(in, out), count, typeOf<T>(), out, count, typeOf<T>());
  }

  template <class T>
  CommStatus gatherV(int root, const T* in, Count count, T* out, Counts counts, Counts offsets) const {
    return call(MPI_Gatherv, source(in, out, rank() == root), count, typeOf<T>(), out, ints(counts).data(),
                ints(offsets).data(), typeOf<T>(), root);
  }
  template <class T>
  CommStatus scatterV(int root, const T* in, Counts counts, Counts offsets, T* out, Count count) const {
    return call(MPI_Scatterv, in, ints(counts).data(), ints(offsets).data(), typeOf<T>(),
                target(in, out, root), count, typeOf<T>(), root);
  }
  template <class T>
  CommStatus allGatherV(const T* in, Count count, T* out, Counts counts, Counts offsets) const {
    return call(MPI_Allgatherv, source(in, out), count, typeOf<T>(), out, ints(counts).data(),
                ints(offsets).data(), typeOf<T>());
  }
  template <class T>
  CommStatus allToAllV(const T* in, Counts inCounts, Counts inOffsets, T* out, Counts outCounts,
                       Counts outOffsets) const {
    return call(MPI_Alltoallv, source(in, out), ints(inCounts).data(), ints(inOffsets).data(), typeOf<T>(),
                out, ints(outCounts).data(), ints(outOffsets).data(), typeOf<T>());
  }

  Request ibarrier() const { return begin(MPI_Ibarrier); }
  template <class T>
  Request ibroadcast(int root, T* data, Count count) const {
    return begin(MPI_Ibcast, data, count, typeOf<T>(), root);
  }
  template <class T, class Op>
  Request iallReduce(const T* in, T* out, Count count, Op op) const {
    return begin(MPI_Iallreduce, source(in, out), out, count, typeOf<T>(), opOf(op));
  }
  template <class T, class Op>
  Request ireduce(int root, const T* in, T* out, Count count, Op op) const {
    const bool isRoot = rank() == root;
    return begin(MPI_Ireduce, source(in, out, isRoot), isRoot ? out : nullptr, count, typeOf<T>(), opOf(op),
                 root);
  }
  template <class T>
  Request igather(int root, const T* in, T* out, Count count) const {
    return begin(MPI_Igather, source(in, out, rank() == root), count, typeOf<T>(), out, count, typeOf<T>(),
                 root);
  }
  template <class T>
  Request iscatter(int root, const T* in, T* out, Count count) const {
    return begin(MPI_Iscatter, in, count, typeOf<T>(), target(in, out, root), count, typeOf<T>(), root);
  }
  template <class T>
  Request iallGather(const T* in, T* out, Count count) const {
    return begin(MPI_Iallgather, source(in, out), count, typeOf<T>(), out, count, typeOf<T>());
  }
  template <class T>
  Request iallToAll(const T* in, T* out, Count count) const {
    return begin(MPI_Ialltoall, source(in, out), count, typeOf<T>(), out, count, typeOf<T>());
  }
  template <class T>
  Request iallToAllV(const T* in, Counts inCounts, Counts inOffsets, T* out, Counts outCounts,
                     Counts outOffsets) const {
    // Open MPI 4.1 fails on some of these in place.
    if (in == out && in != nullptr) {
      Count end = 0;
      for (int rank = 0; rank < size(); ++rank) end = std::max(end, outOffsets[rank] + outCounts[rank]);
      const auto* const bytes = static_cast<const char*>(static_cast<const void*>(in));
      const auto& copy = started_->inputs.emplace_back(bytes, bytes + end * dcgn::detail::elementBytes<T>());
      return iallToAllV(static_cast<const T*>(static_cast<const void*>(copy.data())), outCounts, outOffsets,
                        out, outCounts, outOffsets);
    }
    const auto kept = [&](Counts table) { return started_->tables.emplace_back(ints(table)).data(); };
    return begin(MPI_Ialltoallv, in, kept(inCounts), kept(inOffsets), typeOf<T>(), out, kept(outCounts),
                 kept(outOffsets), typeOf<T>());
  }
  CommStatus wait(Request& request) const {
    MPI_Wait(&started_->requests.at(request.handle - 1), MPI_STATUS_IGNORE);
    request = {};
    return {};
  }

 private:
  MpiComm(MPI_Comm comm, std::shared_ptr<Started> started) : comm_(comm), started_(std::move(started)) {}

  static const void* source(const void* in, const void* out, bool allowed = true) {
    return allowed && in == out && in != nullptr ? MPI_IN_PLACE : in;
  }
  void* target(const void* in, void* out, int root) const {
    return rank() == root && in == out && in != nullptr ? MPI_IN_PLACE : out;
  }
  std::vector<int> ints(Counts table) const {
    return table != nullptr ? std::vector<int>(table, table + size()) : std::vector<int>(size());
  }

  int ask(int (*query)(MPI_Comm, int*)) const {
    int answer = 0;
    query(comm_, &answer);
    return answer;
  }
  template <class Function, class... Given>
  CommStatus call(Function function, Given... given) const {
    function(given..., comm_);
    return {};
  }
  template <class Function, class... Given>
  Request begin(Function function, Given... given) const {
    function(given..., comm_, &started_->requests.emplace_back());
    return {static_cast<std::uint32_t>(started_->requests.size())};
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  std::shared_ptr<Started> started_;  // the rank's, whatever the communicator
};

}  // namespace ranks::collectives
