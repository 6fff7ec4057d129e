// What a rank records for DCGN_STATS and DCGN_TRACE.
#pragma once

#include "dcgn/clock.hpp"
#include "dcgn/detail/ring/waiting.hpp"

namespace dcgn::detail {

enum class Path : u8 { withinDomain, direct, withinProcess, throughMpi };
inline constexpr int pathCount = 4;

/// A call comes after the messages that it sent and matched, and after the table that it joined.
struct TraceEvent {
  enum What : u8 { called, sent, matched, joinedTable };

  std::int64_t time;
  u64 detail;  ///< a call's end, or the context of a message or a table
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
  std::int64_t callStart;  ///< 0 between calls

  DCGN_INLINE void add(const TraceEvent& event) {
    if (count < capacity) events[count] = event;
    ++count;
  }
};

DCGN_OUTLINE void recordSend(Endpoint& self, Call call, u64 context, u64 bytes, int peer, int tag) {
  const Domain& domain = self.domain;
  Path path = domain.inProcess(peer) ? Path::withinProcess : Path::throughMpi;
  if (domain.findInbox(peer) != nullptr) path = domain.holds(peer) ? Path::withinDomain : Path::direct;
  Traffic& traffic = self.traceBuffer->sent[static_cast<int>(path)];
  ++traffic.messages;
  traffic.bytes += bytes;
  self.traceBuffer->add({nanoseconds(), context, bytes, peer, tag, TraceEvent::sent, call});
}

DCGN_INLINE void recordMatch(Endpoint& self, const Cell& cell) {
  self.traceBuffer->add({nanoseconds(), cell.context, cell.length(), cell.source, cell.tag,
                         TraceEvent::matched, self.goal.call});
}

/// A table has no message that would say which communicator the collective is in.
DCGN_OUTLINE void recordTable(Endpoint& self, u64 context) {
  self.traceBuffer->add({nanoseconds(), context | collectiveContext, 0, noRank, self.schedules->tag,
                         TraceEvent::joinedTable, self.collective});
}

DCGN_INLINE void recordCallStart(TraceBuffer& traceBuffer) {
  if (traceBuffer.callStart != 0) return;
  traceBuffer.callStart = nanoseconds();
  traceBuffer.countAtCall = traceBuffer.count;
}

/// A collective is several goals, each with its sequence number as the tag.
DCGN_INLINE void recordCallEnd(Endpoint& self, bool reached) {
  TraceBuffer& traceBuffer = *self.traceBuffer;
  const Goal& goal = self.goal;
  const bool collective = self.collective != Call::communicator;
  // A loop of tests would fill the trace buffer with nothing.
  if (reached || traceBuffer.count != traceBuffer.countAtCall)
    traceBuffer.add({traceBuffer.callStart, static_cast<u64>(nanoseconds()), 0,
                     collective ? noRank : goal.peer, collective ? self.schedules->tag : goal.tag,
                     TraceEvent::called, currentCall(self)});
  traceBuffer.callStart = 0;
}

}  // namespace dcgn::detail
