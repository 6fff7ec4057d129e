// What a rank records for DCGN_STATS and DCGN_TRACE.
#pragma once

#include "dcgn/clock.hpp"
#include "dcgn/detail/ring/waiting.hpp"

namespace dcgn::detail {

enum class Path : u8 { withinDomain, direct, withinProcess, throughMpi };
inline constexpr int pathCount = 4;

/// A call comes after the messages that it sent and matched.
struct TraceEvent {
  enum What : u8 { called, sent, matched };

  std::int64_t time;
  u64 detail;  ///< a call's end, or a message's context
  u64 bytes;
  int peer, tag;
  What what;
  Call call;
};

struct Traffic {
  u64 messages, bytes;
};

struct TraceBuffer {
  Traffic sent[pathCount];
  TraceEvent* events;
  u64 capacity, count;  ///< those past the capacity are only counted
  u64 countAtCall;
  std::int64_t callStart;  ///< 0 between calls, and in a send until it has its message
  bool isFruitless;        ///< the call has tested in vain

  DCGN_INLINE void add(const TraceEvent& event) {
    if (count < capacity) events[count] = event;
    ++count;
  }
};

DCGN_OUTLINE void recordSend(Endpoint& self, Key to, u64 bytes) {
  const Domain& domain = self.domain;
  const int peer = to.source;
  Path path = domain.inProcess(peer) ? Path::withinProcess : Path::throughMpi;
  if (domain.findInbox(peer) != nullptr) path = domain.holds(peer) ? Path::withinDomain : Path::direct;
  Traffic& traffic = self.traceBuffer->sent[static_cast<int>(path)];
  ++traffic.messages;
  traffic.bytes += bytes;
  const std::int64_t now = nanoseconds();
  if (self.traceBuffer->callStart == 0) self.traceBuffer->callStart = now;
  self.traceBuffer->add({now, to.context, bytes, peer, to.tag, TraceEvent::sent, {}});
}

/// Returns true, so that it can end the conditions for a send.
DCGN_INLINE bool noteSend(Endpoint& self, const Operation& send) {
  if (self.alerts & isTraced) recordSend(self, {send.context, send.peer, send.tag}, send.bytes);
  return true;
}

DCGN_OUTLINE void recordMatch(Endpoint& self, Key from, u64 bytes) {
  self.traceBuffer->add({nanoseconds(), from.context, bytes, from.source, from.tag, TraceEvent::matched, {}});
}

/// Any of the rank's threads may call this, at the start and at the end of the call.
template <class Group>
DCGN_OUTLINE void recordCall(Endpoint& self, Call call, bool ends) {
  TraceBuffer* const trace = self.traceBuffer;
  if (trace == nullptr || Group::threadRank(self) != 0) return;
  const std::int64_t now = nanoseconds(), start = trace->callStart != 0 ? trace->callStart : now;
  // A loop of tests would fill the buffer with nothing.
  if (ends && (!trace->isFruitless || trace->count != trace->countAtCall))
    trace->add({start, static_cast<u64>(now), 0, noRank, anyTag, TraceEvent::called, call});
  trace->callStart = ends ? 0 : now;
  trace->countAtCall = trace->count;
  trace->isFruitless = false;
}

}  // namespace dcgn::detail
