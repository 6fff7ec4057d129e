// Each call that the cases make is compiled once, here.
#pragma once

#include <cstddef>

#include "ranks/cases/affine.hpp"
#include "ranks/rank.hpp"

namespace ranks::collectives {

// clang-format off
enum class Call {
  barrier, broadcast, reduce, allReduce, scan, exclusiveScan, reduceScatter,
  gather, scatter, allGather, allToAll, gatherV, scatterV, allGatherV, allToAllV,
  ibarrier, ibroadcast, ireduce, iallReduce, igather, iscatter, iallGather, iallToAll, iallToAllV
};
// clang-format on

constexpr int callCount = static_cast<int>(Call::iallToAllV) + 1;
constexpr int nonblockingCount = callCount - static_cast<int>(Call::ibarrier);

template <class... Calls>
DCGN_RANK constexpr bool isOneOf(Call call, Calls... calls) {
  return ((call == calls) || ...);
}

DCGN_RANK constexpr bool isNonblocking(Call call) { return call >= Call::ibarrier; }
DCGN_RANK constexpr bool isBarrier(Call call) { return isOneOf(call, Call::barrier, Call::ibarrier); }
DCGN_RANK constexpr bool isBroadcast(Call call) { return isOneOf(call, Call::broadcast, Call::ibroadcast); }
DCGN_RANK constexpr bool isGather(Call call) {
  return isOneOf(call, Call::gather, Call::gatherV, Call::igather);
}
DCGN_RANK constexpr bool isScatter(Call call) {
  return isOneOf(call, Call::scatter, Call::scatterV, Call::iscatter);
}
DCGN_RANK constexpr bool isAllGather(Call call) {
  return isOneOf(call, Call::allGather, Call::allGatherV, Call::iallGather);
}
DCGN_RANK constexpr bool isAllToAll(Call call) {
  return isOneOf(call, Call::allToAll, Call::allToAllV, Call::iallToAll, Call::iallToAllV);
}
DCGN_RANK constexpr bool isV(Call call) {
  return (call >= Call::gatherV && call <= Call::allToAllV) || call == Call::iallToAllV;
}
DCGN_RANK constexpr bool isReduce(Call call) { return isOneOf(call, Call::reduce, Call::ireduce); }

DCGN_RANK constexpr bool reduces(Call call) {
  return (call >= Call::reduce && call <= Call::reduceScatter) ||
         isOneOf(call, Call::ireduce, Call::iallReduce);
}

DCGN_RANK constexpr bool hasRoot(Call call) {
  return isBroadcast(call) || isReduce(call) || isGather(call) || isScatter(call);
}

struct Table {
  const std::size_t* counts = nullptr;
  const std::size_t* offsets = nullptr;
};

// Unless the elements are Affine, a reduction sums doubles and any other call moves bytes.
struct Arguments {
  Call call{};
  int root = 0;
  const void* in = nullptr;
  void* out = nullptr;
  std::size_t count = 0;
  bool affine = false;
  Table inTable{};
  Table outTable{};
};

template <class T, class Comm>
RANK_FUNCTION CommStatus moveData(const Comm& comm, const Arguments& a) {
  const T* in = static_cast<const T*>(a.in);
  T* out = static_cast<T*>(a.out);
  const Table &from = a.inTable, &to = a.outTable;
  switch (a.call) {
    case Call::broadcast: return comm.broadcast(a.root, out, a.count);
    case Call::gather: return comm.gather(a.root, in, out, a.count);
    case Call::scatter: return comm.scatter(a.root, in, out, a.count);
    case Call::allGather: return comm.allGather(in, out, a.count);
    case Call::allToAll: return comm.allToAll(in, out, a.count);
    case Call::gatherV: return comm.gatherV(a.root, in, a.count, out, to.counts, to.offsets);
    case Call::scatterV: return comm.scatterV(a.root, in, from.counts, from.offsets, out, a.count);
    case Call::allGatherV: return comm.allGatherV(in, a.count, out, to.counts, to.offsets);
    default: return comm.allToAllV(in, from.counts, from.offsets, out, to.counts, to.offsets);
  }
}

template <class T, class Op, class Comm>
RANK_FUNCTION CommStatus reduceData(const Comm& comm, const Arguments& a) {
  const T* in = static_cast<const T*>(a.in);
  T* out = static_cast<T*>(a.out);
  switch (a.call) {
    case Call::reduce: return comm.reduce(a.root, in, out, a.count, Op{});
    case Call::allReduce: return comm.allReduce(in, out, a.count, Op{});
    case Call::scan: return comm.scan(in, out, a.count, Op{});
    case Call::exclusiveScan: return comm.exclusiveScan(in, out, a.count, Op{});
    default: return comm.reduceScatter(in, out, a.count, Op{});
  }
}

template <class T, class Comm>
RANK_FUNCTION Request startMoving(const Comm& comm, const Arguments& a) {
  const T* in = static_cast<const T*>(a.in);
  T* out = static_cast<T*>(a.out);
  const Table &from = a.inTable, &to = a.outTable;
  switch (a.call) {
    case Call::ibroadcast: return comm.ibroadcast(a.root, out, a.count);
    case Call::igather: return comm.igather(a.root, in, out, a.count);
    case Call::iscatter: return comm.iscatter(a.root, in, out, a.count);
    case Call::iallGather: return comm.iallGather(in, out, a.count);
    case Call::iallToAll: return comm.iallToAll(in, out, a.count);
    default: return comm.iallToAllV(in, from.counts, from.offsets, out, to.counts, to.offsets);
  }
}

template <class Comm>
RANK_FUNCTION Request start(const Comm& comm, const Arguments& a) {
  if (a.call == Call::ibarrier) return comm.ibarrier();
  if (!reduces(a.call)) return a.affine ? startMoving<Affine>(comm, a) : startMoving<void>(comm, a);
  const auto* in = static_cast<const double*>(a.in);
  auto* out = static_cast<double*>(a.out);
  return a.call == Call::ireduce ? comm.ireduce(a.root, in, out, a.count, dcgn::Sum{})
                                 : comm.iallReduce(in, out, a.count, dcgn::Sum{});
}

// Makes any of the calls, and completes it.
template <class Comm>
RANK_FUNCTION dcgn::Error perform(Rank<Comm>& r, const Comm& comm, const Arguments& a) {
  if (isNonblocking(a.call)) {
    Request request = start(comm, a);
    return r.wait(request).error;
  }
  if (a.call == Call::barrier) return comm.barrier().error;
  if (!reduces(a.call)) return (a.affine ? moveData<Affine>(comm, a) : moveData<void>(comm, a)).error;
  return (a.affine ? reduceData<Affine, Compose>(comm, a) : reduceData<double, dcgn::Sum>(comm, a)).error;
}

template <class Comm>
RANK_FUNCTION Comm split(const Comm& comm, int color, int key) {
  return comm.split(color, key);
}

template <class Comm>
DCGN_RANK Comm reversed(const Comm& comm) {
  return split(comm, 0, -comm.rank());
}

template <class Comm>
RANK_FUNCTION Comm duplicate(const Comm& comm) {
  return comm.duplicate();
}

template <class Comm>
RANK_FUNCTION void release(Comm& comm) {
  comm.release();
}

// The neighbours and point-to-point calls of another communicator. Checks and memory stay with `r`.
template <class Comm>
DCGN_RANK Rank<Comm> within(const Rank<Comm>& r, const Comm& comm) {
  return {comm, r.task, r.shared};
}

}  // namespace ranks::collectives
