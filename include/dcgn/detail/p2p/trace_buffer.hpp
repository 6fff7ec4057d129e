// What a rank records for DCGN_STATS and DCGN_TRACE. Only the leader's loop records: while either is on, the
// straight-line paths decline every call, so they need no hook of their own.
#pragma once

#include "dcgn/clock.hpp"
#include "dcgn/detail/ring/waiting.hpp"

namespace dcgn::detail {

enum class Path : u8 { withinDomain, direct, withinProcess, throughMpi };
inline constexpr int pathCount = 4;

/// A call comes after the messages that it sent and matched, and after the row in which it sat.
struct Entry {
  enum What : u8 { called, sent, matched, seated };

  std::int64_t time;
  u64 detail;  ///< a call's end, or the context of a message or a row
  u64 bytes;
  int peer, tag;
  What what;
  Call call;
};

struct Traffic {
  u64 messages, bytes;
};

struct Journal {
  Traffic sent[pathCount];
  Entry* events;
  u64 capacity, count;  ///< those past the capacity are only counted
  u64 countAtCall;
  std::int64_t callStart;  ///< 0 between calls

  DCGN_INLINE void add(const Entry& event) {
    if (count < capacity) events[count] = event;
    ++count;
  }
};

DCGN_OUTLINE void recordSend(Endpoint& self, const RequestRecord& send) {
  const Domain& domain = self.domain;
  Path path = domain.inProcess(send.peer) ? Path::withinProcess : Path::throughMpi;
  if (domain.siteOf(send.peer) != nullptr) path = domain.holds(send.peer) ? Path::withinDomain : Path::direct;
  Traffic& traffic = self.journal->sent[static_cast<int>(path)];
  ++traffic.messages;
  traffic.bytes += send.bytes;
  self.journal->add({nanoseconds(), send.context, send.bytes, send.peer, send.tag, Entry::sent, send.call});
}

DCGN_OUTLINE void recordArrival(Endpoint& self) {
  const Cell& cell = self.arrived;
  self.journal->add(
      {nanoseconds(), cell.context, cell.length(), cell.source, cell.tag, Entry::matched, self.goal.call});
}

/// A row has no message that would say which communicator the collective is in.
DCGN_OUTLINE void recordRow(Endpoint& self, u64 context) {
  self.journal->add({nanoseconds(), context | collectiveContext, 0, noRank, self.sweeps->tag, Entry::seated,
                     self.collective});
}

DCGN_OUTLINE void recordCallStart(Journal& journal) {
  if (journal.callStart != 0) return;
  journal.callStart = nanoseconds();
  journal.countAtCall = journal.count;
}

/// A collective is several goals, each with its sequence number as the tag.
DCGN_OUTLINE void recordCallEnd(Endpoint& self) {
  Journal& journal = *self.journal;
  const Goal& goal = self.goal;
  const bool collective = self.collective != Call::communicator;
  // A loop of tests would fill the journal with nothing.
  if (goal.blocks || goal.until == Goal::nothing || journal.count != journal.countAtCall)
    journal.add({journal.callStart, static_cast<u64>(nanoseconds()), 0, collective ? noRank : goal.peer,
                 collective ? self.sweeps->tag : goal.tag, Entry::called, currentCall(self)});
  journal.callStart = 0;
}

}  // namespace dcgn::detail
