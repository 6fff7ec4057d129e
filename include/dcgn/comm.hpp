// The communicators. docs/api.md is their reference.
#pragma once

#include <cstddef>
#include <type_traits>

#include "dcgn/detail/calls.hpp"
#include "dcgn/detail/gpu_groups.hpp"
#include "dcgn/detail/span.hpp"
#include "dcgn/ops.hpp"
#include "dcgn/slots.hpp"
#include "dcgn/types.hpp"

namespace dcgn {

/// A copyable handle to one rank. Every thread of the rank makes each call but the queries, with
/// the same arguments.
template <class Group>
class BasicComm {
  using Calls = detail::Calls<Group>;
  using Call = detail::Call;
  using Deduced = detail::Deduced;
  template <class T>
  using In = typename detail::NotDeduced<detail::Span<const void, T>>::Type;
  template <class T>
  using Out = typename detail::NotDeduced<detail::Span<void, T>>::Type;

 public:
  /// A null communicator.
  BasicComm() = default;

  /// Takes the slot from the caller's position in the grid. Null beyond the last slot.
  DCGN_INLINE explicit BasicComm(const Slots& slots) {
    const int groups = Group::positions(slots.count_);
    if (groups < slots.count_) refuse(slots, detail::Failure::tooFewGroups, groups);
    bind(slots, Group::position(slots.count_));
  }

  /// Null beyond the last slot. The threads at one position must all name the same slot.
  DCGN_INLINE BasicComm(const Slots& slots, int index) {
    if (index < 0) refuse(slots, detail::Failure::badSlot, index);
    bind(slots, index);
  }

  /// Ends the job if there is no such slot.
  static DCGN_INLINE BasicComm ofExisting(const Slots& slots, int index) {
    if (index >= slots.count_) refuse(slots, detail::Failure::badSlot, index);
    return {slots, index};
  }

  DCGN_INLINE explicit operator bool() const { return self_ != nullptr; }

  DCGN_INLINE int rank() const { return rank_; }
  DCGN_INLINE int size() const { return size_; }
  DCGN_INLINE int slot() const { return Group::onHost ? -1 : slot_; }
  DCGN_INLINE int threadRank() const { return self_ ? Group::threadRank(*self_) : -1; }
  DCGN_INLINE int threadCount() const { return self_ ? Group::threadCount(*self_) : 0; }
  DCGN_INLINE bool leader() const { return threadRank() == 0; }

  DCGN_INLINE void sync() const { Group::sync(*self_); }

  template <class T, class Op>
  DCGN_INLINE T combine(T value, Op op) const {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= 512,
                  "combine takes a trivially copyable type of at most 512 bytes");
    if (const auto bytes = Group::template combineScratch<T>(*self_))
      Calls::reserveScratch(*self_, Call::combine, bytes);
    return Group::combine(*self_, value, op);
  }

  template <class T = Deduced>
  DCGN_INLINE CommStatus send(int dst, In<T> data, std::size_t count, int tag = 0) const {
    return Calls::send(*self_, Call::send, side(dst, tag, data, count));
  }

  template <class T = Deduced>
  DCGN_INLINE CommStatus ssend(int dst, In<T> data, std::size_t count, int tag = 0) const {
    return Calls::send(*self_, Call::ssend, side(dst, tag, data, count));
  }

  template <class T = Deduced>
  DCGN_INLINE CommStatus recv(int src, Out<T> data, std::size_t count, int tag = anyTag) const {
    return Calls::receive(*self_, side(src, tag, data, count));
  }

  template <class T = Deduced, class U = Deduced>
  DCGN_INLINE CommStatus sendRecv(int dst, In<T> out, std::size_t outCount, int src, Out<U> in,
                                  std::size_t inCount, int sendTag = 0, int recvTag = anyTag) const {
    return Calls::sendReceive(*self_, Call::sendRecv, side(dst, sendTag, out, outCount),
                              side(src, recvTag, in, inCount));
  }

  template <class T = Deduced>
  DCGN_INLINE CommStatus sendRecvReplace(int dst, int src, Out<T> data, std::size_t count, int sendTag = 0,
                                         int recvTag = anyTag) const {
    return Calls::sendReceive(*self_, Call::sendRecvReplace, side(dst, sendTag, data, count),
                              side(src, recvTag, data, count));
  }

  template <class T = Deduced>
  DCGN_INLINE Request isend(int dst, In<T> data, std::size_t count, int tag = 0) const {
    return Calls::startSend(*self_, Call::isend, side(dst, tag, data, count));
  }

  template <class T = Deduced>
  DCGN_INLINE Request issend(int dst, In<T> data, std::size_t count, int tag = 0) const {
    return Calls::startSend(*self_, Call::issend, side(dst, tag, data, count));
  }

  template <class T = Deduced>
  DCGN_INLINE Request irecv(int src, Out<T> data, std::size_t count, int tag = anyTag) const {
    return Calls::startReceive(*self_, side(src, tag, data, count));
  }

  DCGN_INLINE CommStatus wait(Request& request) const {
    return Calls::finish(*self_, Call::wait, true, &request, nullptr).status();
  }

  /// The result's error is the first among the requests.
  DCGN_INLINE CommStatus waitAll(Request* requests, std::size_t count, CommStatus* statuses = nullptr) const {
    return withError(Calls::finishAll(*self_, Call::waitAll, requests, count, statuses));
  }

  /// Returns the index of the request that completed, or -1 if all are null.
  DCGN_INLINE int waitAny(Request* requests, std::size_t count, CommStatus* status = nullptr) const {
    return static_cast<int>(Calls::finishAny(*self_, Call::waitAny, requests, count, nullptr, status));
  }

  DCGN_INLINE bool test(Request& request, CommStatus* status = nullptr) const {
    return Calls::finish(*self_, Call::test, false, &request, status).value != 0;
  }

  /// Completes all of the requests or none.
  DCGN_INLINE bool testAll(Request* requests, std::size_t count, CommStatus* statuses = nullptr) const {
    return Calls::testAll(*self_, requests, count, statuses);
  }

  /// True if a request completed or all are null. `*index` is the one that completed, or -1.
  DCGN_INLINE bool testAny(Request* requests, std::size_t count, int* index,
                           CommStatus* status = nullptr) const {
    return Calls::finishAny(*self_, Call::testAny, requests, count, index, status) != detail::noneComplete;
  }

  /// Withdraws and nulls a receive that has not matched. Otherwise the request must still be completed.
  DCGN_INLINE bool cancel(Request& request) const { return Calls::cancel(*self_, &request); }

  DCGN_INLINE CommStatus probe(int src, int tag = anyTag) const {
    return Calls::probe(*self_, Call::probe, side(src, tag, Out<void>(nullptr), 0), nullptr).status();
  }

  DCGN_INLINE bool iprobe(int src, int tag = anyTag, CommStatus* status = nullptr) const {
    return Calls::probe(*self_, Call::iprobe, side(src, tag, Out<void>(nullptr), 0), status).value != 0;
  }

  DCGN_INLINE CommStatus barrier() const {
    return Calls::collective(*self_, Call::barrier, context_, 0, nullptr, nullptr, 0).status();
  }

  template <class T = Deduced>
  DCGN_INLINE CommStatus broadcast(int root, Out<T> data, std::size_t count) const {
    return Calls::collective(*self_, Call::broadcast, context_, root, data.data, data.data, data.bytes(count))
        .status();
  }

  template <class T, class Op>
  DCGN_INLINE CommStatus allReduce(const typename detail::NotDeduced<T>::Type* in, T* out, std::size_t count,
                                   Op op) const {
    return withError(Calls::allReduce(*self_, context_, in, out, Out<T>(out).bytes(count), op));
  }

  /// With no output the count must be 0.
  template <class T = Deduced, class Op>
  DCGN_INLINE CommStatus allReduce(In<T> in, std::nullptr_t, std::size_t count, Op) const {
    return Calls::collective(*self_, Call::allReduce, context_, 0, in.data, nullptr, in.bytes(count))
        .status();
  }

  /// Ends the whole job with this exit status.
  DCGN_INLINE void abort(int code) const {
    detail::Endpoint& self = *self_;
    Calls::run(self, [&] {
      detail::fail(self, Call::abort, detail::Failure::userAbort, static_cast<detail::u64>(code));
    });
  }

 private:
  DCGN_INLINE void bind(const Slots& slots, int index) {
    size_ = slots.worldSize_;
    if (index >= slots.count_) return;
    self_ = slots.endpoints_ + index;
    rank_ = slots.firstRank_ + index;
    slot_ = index;
  }

  static DCGN_INLINE void refuse(const Slots& slots, detail::Failure failure, int value) {
    detail::refuseSlot(*slots.endpoints_, failure, value);
  }

  template <class Span>
  DCGN_INLINE detail::Operation side(int peer, int tag, Span data, std::size_t count) const {
    return Calls::operation(context_, peer, tag, data.data, data.bytes(count));
  }

  static DCGN_INLINE CommStatus withError(Error error) { return {anySource, anyTag, 0, error}; }

  detail::Endpoint* self_ = nullptr;
  detail::u64 context_ = detail::worldContext;
  int rank_ = noRank, size_ = 0, slot_ = -1;
};

using CpuComm = BasicComm<detail::CpuGroup>;
using GridComm = BasicComm<detail::GridGroup>;
using BlockComm = BasicComm<detail::BlockGroup>;
using WarpComm = BasicComm<detail::WarpGroup>;
using ThreadComm = BasicComm<detail::ThreadGroup>;

}  // namespace dcgn
