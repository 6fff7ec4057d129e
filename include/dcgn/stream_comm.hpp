// A slot's calls as work on a CUDA stream. docs/embedding.md is the reference.
#pragma once

#include <optional>

#include "dcgn/runtime.hpp"

namespace dcgn {

namespace detail {

/// A slot's place in a communicator.
struct Membership {
  Member* member = nullptr;  ///< null in the world
  u64 context = worldContext;
  int rank = noRank, size = 0;
};

/// What every call of a StreamComm gives its kernel.
struct StreamCall {
  Call call;
  CommStatus* status;
  Membership membership{};
  Endpoint* slot = nullptr;
  Launch launch{};
};

struct StreamSide {
  LaidOut buffer;
  int peer, tag;
};

struct StreamMessages : StreamCall {
  StreamSide out, in;
};

struct StreamCollective : StreamCall {
  int root = 0;
  Parts in{}, out{};
  BuiltIn how{};
  // For a split.
  int locality = byColor, color = 0, key = 0;
  Membership* joined = nullptr;
};

struct StreamExchange : StreamCall {
  ExchangeName name{};
  // For Call::exchange.
  MessageLists lists{};
  ExchangeName* made = nullptr;
};

}  // namespace detail

/// Each call queues a kernel that makes it for the slot, and returns at once; a CUDA graph can capture it.
/// Buffers, arrays and statuses are in memory that kernels can address.
class StreamComm {
  template <class T>
  using In = typename detail::NotDeduced<detail::Span<const void, T>>::Type;
  template <class T>
  using Out = typename detail::NotDeduced<detail::Span<void, T>>::Type;
  // `I` and `O` are pointers to one type, or nullptr_t.
  template <class T, class I, class O>
  using Buffers = detail::Buffers<T, I, O>;
  using Call = detail::Call;
  using Deduced = detail::Deduced;
  using Layout = const detail::CountOrLayout&;

 public:
  /// In the world. Ends the job if the GPU has no such slot. The last argument says what stream 0 means to
  /// the caller.
  StreamComm(Gpu& gpu, CUstream_st* stream, int slot = 0, detail::DefaultStream zero = detail::defaultStream);

  /// In a communicator that a kernel of this GPU has made. `made` is the host's copy of its handle.
  template <class Threads>
  StreamComm(Gpu& gpu, CUstream_st* stream, const BasicComm<Threads>& made,
             detail::DefaultStream zero = detail::defaultStream)
      : StreamComm(gpu, stream, made ? made.slot_ : 0, zero) {
    adopt(made.self_, detail::Membership{made.member_, made.context_, made.rank_, made.size_});
  }

  explicit operator bool() const { return membership_.rank != noRank; }
  int rank() const { return membership_.rank; }
  int size() const { return membership_.size; }
  int slot() const { return slot_; }

  /// The mesh that the slot's kernels would get, for use on the host. It queues nothing on the stream.
  template <int dimensions>
  Cartesian<dimensions> cartesian(const bool (&periodic)[dimensions],
                                  const int (&extents)[dimensions] = {}) const {
    const detail::Nesting& ranks = nesting();
    if (detail::makesMesh(extents, size())) return {ranks, rank(), size(), periodic, extents};
    refuseExtents(detail::productOfGiven(extents));
    return Cartesian<dimensions>(Error::badExtents);
  }

  template <class T = Deduced>
  void send(int dst, In<T> data, Layout count, int tag = 0, CommStatus* status = nullptr) const {
    queueMessages({{Call::send, status}, side(dst, tag, data, count), {}});
  }

  template <class T = Deduced>
  void ssend(int dst, In<T> data, Layout count, int tag = 0, CommStatus* status = nullptr) const {
    queueMessages({{Call::ssend, status}, side(dst, tag, data, count), {}});
  }

  template <class T = Deduced>
  void recv(int src, Out<T> data, Layout count, int tag = anyTag, CommStatus* status = nullptr) const {
    queueMessages({{Call::recv, status}, {}, side(src, tag, data, count)});
  }

  template <class T = Deduced, class U = Deduced>
  void sendRecv(int dst, In<T> out, Layout outCount, int src, Out<U> in, Layout inCount, int sendTag = 0,
                int recvTag = anyTag, CommStatus* status = nullptr) const {
    queueMessages(
        {{Call::sendRecv, status}, side(dst, sendTag, out, outCount), side(src, recvTag, in, inCount)});
  }

  template <class T = Deduced>
  void sendRecvReplace(int dst, int src, Out<T> data, Layout count, int sendTag = 0, int recvTag = anyTag,
                       CommStatus* status = nullptr) const {
    queueMessages(
        {{Call::sendRecvReplace, status}, side(dst, sendTag, data, count), side(src, recvTag, data, count)});
  }

  /// It waits for the stream, so a graph cannot capture it. The arrays may be in any host memory.
  Exchange<StreamComm> exchange(const Message* sends, std::size_t sendCount, const Message* receives,
                                std::size_t receiveCount) const;

  /// One that a kernel has made on this slot. `made` is the host's copy of its handle.
  template <class Threads>
  Exchange<StreamComm> exchange(const Exchange<BasicComm<Threads>>& made) const;

  void barrier(CommStatus* status = nullptr) const { queueCollective({{Call::barrier, status}}); }

  template <class T = Deduced>
  void broadcast(int root, Out<T> data, std::size_t count, CommStatus* status = nullptr) const {
    const detail::Parts whole = detail::onePart(data.data, data.bytes(count));
    queueCollective({{Call::broadcast, status}, root, whole, whole});
  }

  // The reductions take the built-in operations only.

  template <class T = Deduced, class I, class O, class Op>
  void reduce(int root, I in, O out, std::size_t count, Op, CommStatus* status = nullptr) const {
    queueReduction<Op>({Call::reduce, status}, root, Buffers<T, I, O>(in, out), count);
  }

  template <class T = Deduced, class I, class O, class Op>
  void allReduce(I in, O out, std::size_t count, Op, CommStatus* status = nullptr) const {
    queueReduction<Op>({Call::allReduce, status}, 0, Buffers<T, I, O>(in, out), count);
  }

  template <class T = Deduced, class I, class O, class Op>
  void scan(I in, O out, std::size_t count, Op, CommStatus* status = nullptr) const {
    queueReduction<Op>({Call::scan, status}, 0, Buffers<T, I, O>(in, out), count);
  }

  template <class T = Deduced, class I, class O, class Op>
  void exclusiveScan(I in, O out, std::size_t count, Op, CommStatus* status = nullptr) const {
    queueReduction<Op>({Call::exclusiveScan, status}, 0, Buffers<T, I, O>(in, out), count);
  }

  template <class T = Deduced, class I, class O, class Op>
  void reduceScatter(I in, O out, std::size_t countEach, Op, CommStatus* status = nullptr) const {
    queueReduction<Op>({Call::reduceScatter, status}, 0, Buffers<T, I, O>(in, out), countEach);
  }

  template <class T = Deduced, class I, class O>
  void gather(int root, I in, O out, std::size_t countEach, CommStatus* status = nullptr) const {
    const Buffers<T, I, O> b(in, out);
    queueCollective({{Call::gather, status}, root, b.oneIn(countEach), b.equalOut(countEach)});
  }

  template <class T = Deduced, class I, class O>
  void scatter(int root, I in, O out, std::size_t countEach, CommStatus* status = nullptr) const {
    const Buffers<T, I, O> b(in, out);
    queueCollective({{Call::scatter, status}, root, b.equalIn(countEach), b.oneOut(countEach)});
  }

  template <class T = Deduced, class I, class O>
  void allGather(I in, O out, std::size_t countEach, CommStatus* status = nullptr) const {
    const Buffers<T, I, O> b(in, out);
    queueCollective({{Call::allGather, status}, 0, b.oneIn(countEach), b.equalOut(countEach)});
  }

  template <class T = Deduced, class I, class O>
  void allToAll(I in, O out, std::size_t countEach, CommStatus* status = nullptr) const {
    const Buffers<T, I, O> b(in, out);
    queueCollective({{Call::allToAll, status}, 0, b.equalIn(countEach), b.equalOut(countEach)});
  }

  template <class T = Deduced, class I, class O>
  void gatherV(int root, I in, std::size_t count, O out, const std::size_t* counts,
               const std::size_t* offsets, CommStatus* status = nullptr) const {
    const Buffers<T, I, O> b(in, out);
    queueCollective({{Call::gatherV, status}, root, b.oneIn(count), b.varyingOut({counts, offsets})});
  }

  template <class T = Deduced, class I, class O>
  void scatterV(int root, I in, const std::size_t* counts, const std::size_t* offsets, O out,
                std::size_t count, CommStatus* status = nullptr) const {
    const Buffers<T, I, O> b(in, out);
    queueCollective({{Call::scatterV, status}, root, b.varyingIn({counts, offsets}), b.oneOut(count)});
  }

  template <class T = Deduced, class I, class O>
  void allGatherV(I in, std::size_t count, O out, const std::size_t* counts, const std::size_t* offsets,
                  CommStatus* status = nullptr) const {
    const Buffers<T, I, O> b(in, out);
    queueCollective({{Call::allGatherV, status}, 0, b.oneIn(count), b.varyingOut({counts, offsets})});
  }

  template <class T = Deduced, class I, class O>
  void allToAllV(I in, const std::size_t* inCounts, const std::size_t* inOffsets, O out,
                 const std::size_t* outCounts, const std::size_t* outOffsets,
                 CommStatus* status = nullptr) const {
    const Buffers<T, I, O> b(in, out);
    queueCollective({{Call::allToAllV, status},
                     0,
                     b.varyingIn({inCounts, inOffsets}),
                     b.varyingOut({outCounts, outOffsets})});
  }

  // These three wait for the stream, since the host needs the new rank and size. A graph cannot capture them.

  StreamComm split(int color, int key) const { return divide(Call::split, detail::byColor, color, key); }
  StreamComm split(Locality where) const { return divide(Call::split, static_cast<int>(where) + 1, 0, 0); }
  StreamComm duplicate() const { return divide(Call::duplicate, detail::byColor, 0, 0); }

  /// Gives up the slot's place in stream order, and nulls this handle.
  void release();

 private:
  friend class Exchange<StreamComm>;

  template <class Span>
  static detail::StreamSide side(int peer, int tag, Span data, Layout count) {
    return {count.in(data.data, data.each), peer, tag};
  }

  template <class Op, class Typed>
  void queueReduction(const detail::StreamCall& call, int root, const Typed& b, std::size_t count) const {
    using T = typename Typed::T;
    queueCollective(
        {call, root, b.oneIn(count), b.oneOut(count), detail::BuiltIn::of<T, detail::OperationFor<T, Op>>()});
  }

  void adopt(const detail::Endpoint* slot, const detail::Membership& membership);
  void needRank() const;
  /// The host's copy.
  const detail::Nesting& nesting() const;
  /// Ends the job, unless errors are returned.
  void refuseExtents(std::int64_t product) const;
  /// Fills in the rest of it.
  void prepare(detail::StreamCall& call) const;
  void queueMessages(detail::StreamMessages call) const;
  void queueCollective(detail::StreamCollective call) const;
  /// `bytes` is what the slot's threads move.
  template <class Queued>
  void launch(const Queued& call, detail::u64 bytes) const;
  void queueExchange(detail::StreamExchange call, detail::u64 bytes) const;
  Exchange<StreamComm> adopt(const detail::Endpoint* slot, const detail::ExchangeName& name) const;
  StreamComm divide(Call call, int locality, int color, int key) const;

  Gpu gpu_;
  CUstream_st* stream_;
  int slot_;
  detail::Membership membership_;
};

/// Each call is queued on the StreamComm's stream, and a CUDA graph can capture it. A status is in memory
/// that kernels can address.
template <>
class Exchange<StreamComm> {
 public:
  /// A null handle.
  Exchange() = default;

  /// Whether it has been made. Where errors are returned, `error` says why not.
  explicit operator bool() const { return name_.error == Error::none; }
  Error error() const { return name_.error; }

  void start(CommStatus* status = nullptr) const { queue(detail::Call::startExchange, status); }
  void wait(CommStatus* status = nullptr) const { queue(detail::Call::waitExchange, status); }
  /// It does nothing for a default handle.
  void release(CommStatus* status = nullptr) const {
    if (comm_) queue(detail::Call::release, status);
  }

 private:
  friend class StreamComm;

  Exchange(const StreamComm& comm, const detail::ExchangeName& name, detail::u64 bytes)
      : comm_(comm), name_(name), bytes_(bytes) {}

  void queue(detail::Call call, CommStatus* status) const {
    if (!comm_) detail::refuseNullOnHost(call);
    comm_->queueExchange({{call, status}, name_}, bytes_);
  }

  std::optional<StreamComm> comm_;
  detail::ExchangeName name_;
  detail::u64 bytes_ = 0;
};

template <class Threads>
Exchange<StreamComm> StreamComm::exchange(const Exchange<BasicComm<Threads>>& made) const {
  return adopt(made.caller_.self, made.name_);
}

}  // namespace dcgn
