#pragma once

#include <atomic>
#include <optional>

#include "base/rank_map.hpp"
#include "dcgn/detail/p2p/arguments.hpp"
#include "dcgn/detail/p2p/trace_buffer.hpp"
#include "dcgn/slots.hpp"
#include "memory/communicator_table.hpp"
#include "memory/domain_heaps.hpp"
#include "memory/entry_memory.hpp"
#include "memory/mapped_buffer.hpp"
#include "memory/transfer_method.hpp"

namespace dcgn::detail {

/// What Gpu::moved and Gpu::scratchBytes report. The comm thread counts, and any thread reads.
struct Tally {
  std::atomic<u64> bySlots{0}, byHelper{0}, byEngines{0}, throughHost{0}, scratch{0};
};

/// What has been launched on a GPU's slots.
struct Launches {
  std::atomic<u32> latest{0};             ///< the number of the last Gpu::launch
  std::atomic<u32> oldest{0};             ///< and of the first that is not known to have ended
  std::atomic<bool> userLaunched{false};  ///< the program launches kernels of its own, at any time
};

/// A GPU of this process.
struct GpuShare {
  int device = 0;
  int sharers = 1;          ///< launches on the node that divide it
  bool aloneOnNode = true;  ///< the node has no other GPU domain
  std::unique_ptr<GpuDevice> handle;
  std::unique_ptr<CopyKernel> copyKernel;
  std::unique_ptr<Tally> tally = std::make_unique<Tally>();
  std::unique_ptr<Launches> launches = std::make_unique<Launches>();
  TransferMethods methods;
};

struct DomainPlan {
  int firstRank = 0, rankCount = 0, firstWorker = 0;
  int requests = 0, maxUnmatched = 0, communicators = 0, collectives = 0;
  std::optional<int> events;  ///< ranks keep trace buffers, with room for this many; negative for the default
  bool crowded = false, errorsReturned = false;
  const GpuShare* gpu = nullptr;  ///< null for CPU ranks
  std::optional<int> pinnedFor;   ///< a GPU of the process, if it has one
};

/// The sizes of a domain's pools; docs/settings.md lists them.
inline constexpr std::size_t landingBytes = 8 << 20, barStagingBytes = 16 << 20, peerStagingBytes = 32 << 20;
/// Past this size, a fence costs less than the comm thread's work on packets.
inline constexpr u32 mostPackedForHost = 6 * 1024;

/// Allocates and lays out the protocol's state for one domain.
class DomainMemory {
 public:
  DomainMemory(const DomainPlan& plan, const RankMap& ranks, const CommunicatorTable& world);
  /// The peer has its siteMemory at `start`.
  void addPeer(const PeerMapping& peer, u64 start) {
    peers_.push_back(peer);
    peerStarts_.push_back(start);
  }
  /// Once all peers are added. `areAllPeers`: each GPU domain of the node has every other as its peer.
  void makeEndpoints(bool areAllPeers);
  /// What its ranks need of a communicator.
  CommunicatorTable::DomainTable partOf(const CommunicatorTable& communicator) const;

  int firstRank() const { return plan_.firstRank; }
  int worldSize() const { return domain_.worldSize; }
  int rankCount() const { return plan_.rankCount; }
  int mostCommunicators() const { return plan_.communicators; }
  bool errorsReturned() const { return plan_.errorsReturned; }
  bool onGpu() const { return plan_.gpu != nullptr; }
  // Null for CPU ranks.
  GpuDevice* gpu() const { return onGpu() ? plan_.gpu->handle.get() : nullptr; }
  CopyKernel* copyKernel() const { return onGpu() ? plan_.gpu->copyKernel.get() : nullptr; }
  Tally* tally() const { return onGpu() ? plan_.gpu->tally.get() : nullptr; }
  bool isUserLaunched() const { return onGpu() && plan_.gpu->launches->userLaunched; }
  /// The launch in which the slot last made a communicator.
  u32 launchOf(int slot) const { return load<Scope::system>(&reports_[slot].launch); }
  /// Whether it has made one in the running kernel, as far as the host can tell.
  bool hasStarted(int slot) const;
  const TransferMethods& methods() const { return methods_; }
  bool sectorStrided() const { return onGpu() && methods().downlink == Transfer::hpin; }
  int domainCount() const { return domain_.domainCount; }
  bool isInOnlyProcess() const { return domain_.processEnd - domain_.processFirst == domain_.worldSize; }
  Slots slots(Launch launch = {0, otherStream, impossibleBytes}) const {
    return {endpoints_,        plan_.rankCount,          plan_.firstRank,
            domain_.worldSize, traceBuffers_ != nullptr, launch};
  }

  Endpoint* endpoints() const { return endpoints_; }
  const TraceBuffer* traceBuffers() const { return traceBuffers_; }
  const PeerMapping& peerMapping() const { return domain_; }
  /// The same as peers are to have it.
  PeerMapping mappingForPeers() const;
  /// The one allocation that holds all that peers address.
  char* siteMemory() const { return siteMemory_.get(); }
  /// Null unless the direct route reaches the rank.
  const PeerMapping* peerWith(int rank) const;
  /// Whether peers have mapped that slab of its heap with the siteMemory.
  bool isInSiteMemory(const Heap::Slab& slab) const { return slab.device.get() == firstHeap_; }
  /// Where its ranks find an address in the siteMemory of that rank's domain, which is a peer.
  char* viewOfPeer(int rank, u64 address) const;
  bool hasPeers() const { return !peers_.empty(); }
  bool isNeighbour(int rank) const { return domain_.holds(rank) || peerWith(rank) != nullptr; }
  bool isInProcess(int rank) const { return domain_.inProcess(rank); }
  /// For the comm thread. They outlive the peers' mappings of them.
  DomainHeaps& heaps() const { return *heaps_; }
  EntryMemory& entryMemory() const { return *entryMemory_; }
  /// In the memory that peers map, or null if there can be no peers.
  char* peerStaging() const { return peerStaging_; }

  const MappedBuffer& uplink() const { return uplink_; }
  u64& uplinkHead() const { return *uplinkHead_; }
  bool readRefusal(Cell& cell) const { return loadCell<Scope::system>(placeIn(domain_.refusal, 1, 0), cell); }
  /// Which of the process's workers runs the rank's launches.
  int workerOf(int rank) const { return plan_.firstWorker + (onGpu() ? 0 : rank - plan_.firstRank); }
  /// A Downlink for each rank.
  const MappedBuffer& downlinks() const { return downlinks_; }
  /// Staging in device memory that the CPU maps through BAR1, if the methods use that.
  const MappedBuffer& barStaging() const { return barStaging_; }
  /// Where the comm thread stores packets for slots, and nothing else. It may be empty.
  const MappedBuffer& landing() const { return landing_; }
  const Report& report(int slot) const { return reports_[slot]; }

  /// Once no kernel runs: for each slot, the call that has left a request on shared or local memory, or 0.
  /// Empty if no slot has ever had such a request.
  std::vector<u32> callsLeftBehind() const;

  /// More memory of the kind that the ranks' own state is in.
  Allocation allocate(std::size_t bytes) const;

  /// A copy of some of that memory, once no rank runs.
  template <class T>
  std::vector<T> read(const T* from, std::size_t count = 1) const {
    if (onGpu()) gpu()->refuseIfReset();
    std::vector<T> values(count);
    hostRead(values.data(), from, count * sizeof(T));
    return values;
  }

 private:
  template <class T>
  T* own(std::size_t count);
  template <class T>
  T* ownZeroed(std::size_t count);
  template <class T>
  T* ownCopy(const std::vector<T>& values);
  template <class T>
  T* shared(std::size_t count);
  void upload(void* to, const void* from, std::size_t bytes) const;
  MappedBuffer window(Transfer method, std::size_t bytes) const;
  void mapWindows();
  void mapWindowsByMethods();
  void layOutPeerMapping(const RankMap& ranks);
  void startCounters();
  void listPeers();
  void makeTraceBuffers();
  void joinTableOfPeers();
  void openOutboxes();
  /// For Member::mostOnPeer.
  int mostOnPeer(const CommunicatorTable& communicator) const;

  DomainPlan plan_;
  TransferMethods methods_;
  Domain domain_{};
  std::vector<PeerMapping> peers_;
  std::vector<u64> peerStarts_;
  Allocation siteMemory_;
  std::size_t siteBytes_ = 0;
  QueueEntry* entriesForPeers_ = nullptr;
  u32 mostLeftByPeers_ = 0;
  u32 outboxBytes_ = 0;
  char *nearBounces_ = nullptr, *peerStaging_ = nullptr, *firstHeap_ = nullptr;
  u32 nearBounceBytes_, nearBounceStride_;
  std::vector<Allocation> allocations_;
  std::unique_ptr<DomainHeaps> heaps_;
  std::unique_ptr<EntryMemory> entryMemory_;
  std::vector<Member> world_;
  Endpoint* endpoints_ = nullptr;
  MappedBuffer uplink_, downlinks_, barStaging_, landing_;
  TraceBuffer* traceBuffers_ = nullptr;
  u64* uplinkHead_ = nullptr;
  Report* reports_ = nullptr;
  u32 *privateCalls_ = nullptr, *hadPrivate_ = nullptr;  ///< see PrivateRequests
};

}  // namespace dcgn::detail
