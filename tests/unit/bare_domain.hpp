// A small domain with no runtime and no comm thread, so that one thread can play all of its ranks in turn.
#pragma once

#include <algorithm>
#include <memory>
#include <random>
#include <vector>

#include "dcgn/detail/collectives/actions.hpp"

namespace dcgn::detail {

/// One thread that runs the engine as a block's first warp does, with this many lanes.
template <u32 lanes>
struct WideThread : LoneThread {
  using Warp = SerialWarp<32>;
  static Warp warpOf(const GroupState&) { return Warp(lanes); }
};

struct BarePlan {
  int ranks = 2;
  int farRanks = 0;  ///< of another domain; they follow this one's
  u32 requests = 100;
  u32 entries = 2048;
  u32 buckets = 2;  ///< few, so that queues share them
  bool packets = true;
};

class BareDomain {
 public:
  static constexpr u32 chunkBytes = stripeBytes, groupBytes = chunksInGroup * chunkBytes;

  explicit BareDomain(const BarePlan& plan = {})
      : inboxes_(plan.ranks), ranks_(plan.ranks), entries_(1 + plan.entries) {
    Domain domain{};
    domain.rankCount = domain.processEnd = plan.ranks;
    domain.worldSize = plan.ranks + plan.farRanks;
    domain.domainCount = plan.farRanks == 0 ? 1 : 2;
    domain.inboxes = reinterpret_cast<char*>(inboxes_.data());
    domain.inboxStride = sizeof(InboxWithBits);
    domain.maxUnmatched = plan.entries;
    domain.entryCount = 1 + plan.entries;
    domain.entries = entries_.data();
    domain.counters = &counters_;
    domain.uplink = uplink_.get();
    domain.refusal = &refusal_;
    domain.mostRequests = plan.requests;
    domain.recordsEach = std::max(windowSize, firstUserRecord + plan.requests);
    domain.spinLimit = 8;
    domain.errorsReturned = true;
    for (int rank = 0; rank < plan.ranks; ++rank) start(rank, domain, plan);
  }
  BareDomain(const BareDomain&) = delete;
  BareDomain& operator=(const BareDomain&) = delete;

  Endpoint& operator[](int rank) { return ranks_[rank].self; }

  /// Whether the rank has given back enough of its downlink for another cell.
  bool hasRoomDown(int rank) const {
    return ranks_[rank].downlinkTail - ranks_[rank].report.downlinkHead < ringCells;
  }

  /// Posts a cell as the comm thread would.
  void postDown(int rank, const Cell& cell) {
    Rank& own = ranks_[rank];
    storeCell<Scope::system>(placeIn(own.downlink.cells, ringCells, own.downlinkTail++), cell);
  }

 private:
  struct InboxWithBits {
    Inbox inbox;
    u32 completions[32];
  };

  struct Rank {
    Endpoint self;
    Downlink downlink;
    Report report;
    std::vector<RequestRecord> records;
    std::vector<Bucket> buckets;
    std::vector<Packet> bounces;
    u32 downlinkTail;
  };

  void start(int rank, const Domain& domain, const BarePlan& plan) {
    Rank& own = ranks_[rank];
    const u32 stride = plan.packets ? packedBytes(chunkBytes) : chunkBytes;
    own.records.resize(domain.recordsEach);
    own.buckets.resize(plan.buckets);
    own.bounces.resize(bounceChunks * stride / sizeof(Packet));
    own.downlinkTail = own.report.downlinkHead = firstCount;

    Endpoint& self = own.self;
    self.rank = rank;
    self.domain = domain;
    self.inbox = &inboxes_[rank].inbox;
    self.inbox->headAndTail = u64{firstCount} << 32 | firstCount;
    self.inbox->creditsReturned = self.nearCreditsSeen = firstCount;
    self.inboxHead = self.inboxReleased = self.downlinkHead = self.downlinkReleased = firstCount;
    self.downlink = &own.downlink;
    self.aborted = &own.downlink.aborted;
    self.report = &own.report;
    self.records = own.records.data();
    self.freeInWindow = userRecordsInWindow(plan.requests);
    self.buckets = own.buckets.data();
    self.bucketMask = plan.buckets - 1;
    char* const bounces =
        reinterpret_cast<char*>(own.bounces.data() + (plan.packets ? 0 : own.bounces.size()));
    self.bounces[1] = {0, 0, chunkBytes, plan.packets ? stride : 0, bounces, groupBytes, 0};
    self.entriesSeen = domain.entryCount;
    self.threads = 1;
    self.credits = eagerCredits;
    self.launch.helpedBytes = impossibleBytes;
    self.uplinkRoom = ~u64{0};  // nobody reads the uplink
  }

  Counters counters_{};
  StoredCell refusal_{};
  std::vector<InboxWithBits> inboxes_;
  std::vector<Rank> ranks_;
  std::vector<QueueEntry> entries_;
  std::unique_ptr<Uplink> uplink_ = std::make_unique<Uplink>();
};

/// A rank's nonblocking calls and waits, on vectors of bytes.
template <class Group>
struct BareCalls : Calls<Group> {
  static Operation sideOf(const Endpoint& self, const Key& key, const std::vector<char>& buffer) {
    return Calls<Group>::operation(key.context, key.source, key.tag, self.rank, buffer.data(), buffer.size());
  }
  static Request isend(Endpoint& self, const Key& to, const std::vector<char>& data,
                       Call call = Call::isend) {
    return {Calls<Group>::startSend(self, call, sideOf(self, to, data), 0)};
  }
  static Request irecv(Endpoint& self, const Key& from, std::vector<char>& buffer) {
    return {Calls<Group>::startReceive(self, sideOf(self, from, buffer), 0)};
  }
  static CommStatus recv(Endpoint& self, const Key& from, std::vector<char>& buffer) {
    return Calls<Group>::receive(self, Call::recv, sideOf(self, from, buffer));
  }
  static CommStatus wait(Endpoint& self, Request request) {
    CommStatus status;
    Calls<Group>::finish(self, Call::wait, &request, &status);
    return status;
  }
  static bool test(Endpoint& self, Request request) {
    return Calls<Group>::finish(self, Call::test, &request, nullptr);
  }
};

inline std::vector<char> randomBytes(std::mt19937& random, std::size_t count) {
  std::vector<char> bytes(count);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// Posts an empty message with that tag to the rank's own inbox.
inline void postTag(Endpoint& self, int tag) {
  Cell cell = makeCell(Kind::message, self.rank, self.rank);
  cell.flags = inlined | onCredit;
  cell.tag = tag;
  postTo(self, *self.inbox, Claim::of(self, *self.inbox, cell.destination), cell);
}

}  // namespace dcgn::detail
