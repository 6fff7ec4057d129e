#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/wait_report.hpp"
#include "memory/block_pool.hpp"
#include "memory/domain_memory.hpp"
#include "memory/mapped_pool.hpp"
#include "transport/uplink_reader.hpp"

namespace dcgn::detail {

struct WaitRecord {
  Wait wait;
  u32 serial, echo;  ///< as in Report
};

/// What a slot's wait, or its loop of tests, is for. The fields are those of Report.
struct Awaited {
  int rank, peer;
  u32 stream, sequence;
  u64 context;
  bool blocks;
};

/// The comm thread's end of one domain's uplink and downlinks. Ranks are world ranks.
class DomainChannel {
 public:
  explicit DomainChannel(const DomainMemory& memory);

  const DomainMemory& memory() const { return memory_; }

  UplinkReader& uplink() { return uplink_; }
  /// Null unless the domain's methods use them.
  MappedPool* barPool() { return barPool_.get(); }
  MappedPool* landingPool() { return landingPool_.get(); }
  /// Whether the CPU should store a payload from host memory into a block of the BAR pool.
  bool stores(std::size_t bytes, CopyCostModel::Source source) const;
  /// Blocks of device memory that peers can fill; null without peers.
  BlockPool* peerStaging() { return peerStaging_.get(); }

  /// Posts a cell to its destination's downlink, with release order. It never waits: if the downlink is full,
  /// the cell joins a backlog, which the senders' credits and requests bound.
  void post(const Cell& cell);
  bool postBacklogs();
  /// Pushes this channel's earlier stores out to the GPU. One call in each pass of the comm thread is enough.
  void flush();
  void returnCredits(int rank, u32 count);
  void returnBounce(int rank, u32 chunks);
  /// Memory of the domain's own kind.
  char* takeScratch(u64 bytes);
  void giveScratch(char* block);
  /// Answers a Kind::scratch request, and frees the block that its Scratch had before.
  void grantScratch(Cell request);
  /// Tells every rank that the job is ending.
  void stopRanks();
  /// The first message for a rank that has read its downlink up to `head`.
  std::optional<Cell> firstUnread(int rank, u32 head) const;
  /// Asks the waiting ranks to echo this round's number, which shows that they have polled since. Slots of a
  /// user-launched kernel also echo it from a loop of tests.
  void askRanks(u32 round);
  bool isEchoed(const WaitRecord& record) const { return record.echo == round_; }
  /// Empty until the slot has echoed that round or a later one.
  std::optional<Awaited> awaitedSince(int slot, u32 round) const;
  /// Grows when a cell for the slot is posted, and when one leaves its backlog.
  u64 cellsPosted(int slot) const { return rings_[slot].posted; }
  /// Whether that round or a later one has been queried, and no cell from before the query is still in a DMA
  /// copy.
  bool settled(u32 round) const;
  u32 streakOf(int rank) const { return load<Scope::system>(&reportOf(rank).streak); }
  /// Holds one odd value for as long as some blocks of the rank are in a long wait for its other blocks.
  u32 meetingOf(int rank) const { return load<Scope::system>(&reportOf(rank).meeting); }
  /// What the rank has been waiting for, if it has waited long.
  std::optional<WaitRecord> waitRecord(int rank) const;

 private:
  struct RingState {
    u32 tail = firstCount, headSeen = firstCount;
    u32 creditsReturned = 0, bouncesReturned = 0, round = 0;
    u64 posted = 0;
  };

  Downlink& downlink(int slot) const {
    return reinterpret_cast<Downlink*>(memory_.downlinks().writable())[slot];
  }
  const Report& reportOf(int rank) const { return memory_.report(rank - memory_.firstRank()); }
  bool tryPost(int slot, const Cell& cell);
  void setWord(u32& word, u32 value);
  void stored(const void* start, std::size_t bytes);

  const DomainMemory& memory_;
  UplinkReader uplink_;
  std::unique_ptr<MappedPool> barPool_, landingPool_;
  std::unique_ptr<BlockPool> peerStaging_;
  std::unique_ptr<Copier> copier_;  ///< for downlinks by dma
  std::vector<u32> ended_;
  std::size_t copies_ = 0;
  u32 round_ = 0;
  u64 fetchesAtQuery_ = 0;
  bool unflushed_ = false;
  std::vector<RingState> rings_;
  std::unordered_map<int, std::deque<Cell>> backlogs_;
  std::unordered_map<char*, std::pair<Heap::Block, u64>>
      scratch_;                   ///< the blocks that are taken, and their sizes
  std::map<u64, char*> granted_;  ///< by the address of the rank's Scratch
};

}  // namespace dcgn::detail
