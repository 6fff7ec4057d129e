// A slot's calls as work on a CUDA stream. docs/embedding.md is the reference.
#pragma once

#include "dcgn/runtime.hpp"

namespace dcgn {

namespace detail {

/// A count, or a Strided.
struct Elements : Strided {
  Elements(std::size_t contiguous) : Strided{1, contiguous, contiguous} {}
  Elements(const Strided& strided) : Strided(strided) {}
  Elements(std::size_t blocks, std::size_t length, std::size_t distance)
      : Strided{blocks, length, distance} {}
};

struct StreamSide {
  char* data;
  Blocks blocks;
  int peer, tag;
};

struct StreamCall {
  Call call;
  StreamSide out, in;
  BuiltIn how;
  CommStatus* status;
  Launch launch{};
};

}  // namespace detail

/// Each call queues a kernel that makes it for the slot, in the world, and returns at once; a CUDA graph can
/// capture it. Buffers and statuses are in memory that kernels can address.
class StreamComm {
  template <class T>
  using In = typename detail::NotDeduced<detail::Span<const void, T>>::Type;
  template <class T>
  using Out = typename detail::NotDeduced<detail::Span<void, T>>::Type;
  using Call = detail::Call;
  using Deduced = detail::Deduced;
  using Elements = detail::Elements;

 public:
  /// Ends the job if the GPU has no such slot. The last argument says what stream 0 means to the caller.
  StreamComm(Gpu& gpu, CUstream_st* stream, int slot = 0, detail::DefaultStream zero = detail::defaultStream);

  int rank() const { return rank_; }
  int size() const { return size_; }
  int slot() const { return slot_; }

  template <class T = Deduced>
  void send(int dst, In<T> data, Elements count, int tag = 0, CommStatus* status = nullptr) const {
    enqueue({Call::send, side(dst, tag, data, count), {}, {}, status});
  }

  template <class T = Deduced>
  void recv(int src, Out<T> data, Elements count, int tag = anyTag, CommStatus* status = nullptr) const {
    enqueue({Call::recv, {}, side(src, tag, data, count), {}, status});
  }

  template <class T = Deduced, class U = Deduced>
  void sendRecv(int dst, In<T> out, Elements outCount, int src, Out<U> in, Elements inCount, int sendTag = 0,
                int recvTag = anyTag, CommStatus* status = nullptr) const {
    enqueue({Call::sendRecv, side(dst, sendTag, out, outCount), side(src, recvTag, in, inCount), {}, status});
  }

  void barrier() const { enqueue({Call::barrier, {}, {}, {}, nullptr}); }

  /// Takes the built-in operations only.
  template <class T, class Op>
  void allReduce(const T* in, T* out, std::size_t count, Op, CommStatus* status = nullptr) const {
    enqueue({Call::allReduce, side(noRank, 0, In<T>(in), count), side(noRank, 0, Out<T>(out), count),
             detail::BuiltIn::of<T, detail::OperationFor<T, Op>>(), status});
  }

 private:
  template <class Span>
  static detail::StreamSide side(int peer, int tag, Span data, Elements count) {
    // A send never writes its buffer.
    return {static_cast<char*>(const_cast<void*>(data.data)), detail::blocksOf(count, data.each), peer, tag};
  }

  void enqueue(const detail::StreamCall& call) const;

  detail::GpuWorker* worker_;
  CUstream_st* stream_;
  int slot_, rank_, size_;
};

}  // namespace dcgn
