#include "memory/domain_memory.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "dcgn/detail/platform/ll_packets.hpp"
#include "device/host_memory.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t kib = 1024, mib = kib * kib;
constexpr u32 bounceGroups = bounceChunks / chunksInGroup;

/// A power of two that shrinks as the ranks multiply, to keep their total near the budget.
u32 shareOf(std::size_t budget, int ranks, std::size_t least, std::size_t most) {
  std::size_t size = most;
  while (size > least && size * ranks > budget) size /= 2;
  return static_cast<u32>(size);
}

u32 bounceSize(std::size_t budget, int ranks, std::size_t most) {
  return shareOf(budget / bounceGroups, ranks, 256, most);
}

// Where slots are many, the two budgets below shrink, to keep a job's only GPU within 64 KiB of device memory
// for each slot and 256 MiB, also once its pool of queue entries has grown.

u32 nearBounceSize(int ranks, bool onGpu) {
  if (!onGpu) return bounceSize(72 * mib, ranks, 16 * kib);
  const u32 bytes = bounceSize((ranks <= 576 ? 72 : 33) * mib, ranks, mib);
  // Packets come in whole stripes, so a small size is rounded down to those that fit it.
  return bytes > kib ? bytes : std::max(1U, bytes / packedBytes(stripeBytes)) * stripeBytes;
}

/// A rank's pool at `start`, in which `bytes` of payload fit a group of chunks.
BouncePool plainPool(char* start, u32 bytes) {
  return {0, 0, bytes / chunksInGroup, 0, start + std::size_t{bytes} * bounceGroups, bytes, 0};
}

/// The same with only packets, of which a group takes `stride` bytes.
BouncePool packedPool(char* start, u32 bytes, u32 stride) {
  const u32 chunk = stride / chunksInGroup, packets = chunk / sizeof(Packet);
  return {0, 0, packets / stripePackets * stripeBytes + packets % stripePackets * 4, chunk, start, bytes, 0};
}

/// Whole stripes, in at most half as much memory as a chunk's plain bytes. Packets save each slot a fence but
/// cost the one comm thread more than plain bytes do, so they get shorter as slots multiply.
u32 packetStrideBeside(u32 chunkBytes, int ranks) {
  constexpr u32 stripe = packedBytes(stripeBytes);
  return std::min(chunkBytes / 2 / stripe * stripe,
                  shareOf(144 * kib, ranks, stripe, packedBytes(mostPackedForHost)));
}

/// Enough that few sources share one, but for a slot not so many that they take the square of the ranks.
u32 bucketCount(int ranks, int worldSize, bool onGpu) {
  const u32 most = onGpu ? shareOf(2 * mib / sizeof(Bucket), ranks, 32, 1024) : 16 * kib;
  u32 count = 32;
  while (count < most && count < static_cast<u32>(worldSize)) count *= 2;
  return count;
}

u32 defaultSchedules(int slots) { return slots <= 1024 ? 256 : std::max(32, 128 * 1024 / slots); }

}  // namespace

Allocation DomainMemory::allocate(std::size_t bytes) const {
  return onGpu() ? gpu()->allocate(bytes) : allocateHost(bytes);
}

template <class T>
T* DomainMemory::own(std::size_t count) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may be pointers
  return reinterpret_cast<T*>(allocations_.emplace_back(allocate(count * sizeof(T))).get());
}

template <class T>
T* DomainMemory::ownZeroed(std::size_t count) {
  T* const memory = own<T>(count);
  if (onGpu()) gpu()->zero(reinterpret_cast<char*>(memory), count * sizeof(T));  // host memory comes zeroed
  return memory;
}

void DomainMemory::upload(void* to, const void* from, std::size_t bytes) const {
  if (onGpu())
    gpu()->upload(static_cast<char*>(to), from, bytes);
  else
    std::memcpy(to, from, bytes);
}

template <class T>
T* DomainMemory::ownCopy(const std::vector<T>& values) {
  T* copy = own<T>(values.size());
  upload(copy, values.data(), values.size() * sizeof(T));  // NOLINT(bugprone-sizeof-expression): as in own
  return copy;
}

/// Memory that both the ranks and the comm thread address.
template <class T>
T* DomainMemory::shared(std::size_t count) {
  return reinterpret_cast<T*>(
      allocations_.emplace_back(allocateHost(count * sizeof(T), plan_.pinnedFor)).get());
}

MappedBuffer DomainMemory::window(Transfer method, std::size_t bytes) const {
  return onGpu() ? MappedBuffer(*gpu(), method, bytes) : MappedBuffer(bytes, std::nullopt);
}

void DomainMemory::mapWindowsByMethods() {
  barStaging_ = landing_ = {};
  if (methods().usesMapped)
    barStaging_ = MappedBuffer(*gpu(), Transfer::dmap, barStagingBytes, MappedBuffer::Contents::any);
  if (onGpu() && domain_.domainCount > 1 && methods().downlink != Transfer::dma)
    landing_ = window(methods().downlink, landingBytes);
  downlinks_ = window(methods().downlink, static_cast<std::size_t>(plan_.rankCount) * sizeof(Downlink));
}

void DomainMemory::mapWindows() {
  try {
    mapWindowsByMethods();
  } catch (const NoRoomToMap& error) {
    if (!methods_.doWithoutMapping(error)) throw;
    mapWindowsByMethods();
  }
}

void DomainMemory::layOutPeerMapping(const RankMap& ranks) {
  const auto count = static_cast<std::size_t>(plan_.rankCount);
  PeerMapping& mapping = domain_;
  mapping.firstRank = plan_.firstRank;
  mapping.rankCount = plan_.rankCount;
  domain_.recordsEach =
      std::max(windowSize, firstUserRecord + domain_.mostRequests + 2 * domain_.mostSchedules);
  mapping.inboxStride = static_cast<u32>(sizeof(Inbox) + (domain_.recordsEach + 1023) / 1024 * 128);
  mapping.maxUnmatched = static_cast<u32>(std::min<u64>(ranks.mostUnmatched(), plan_.maxUnmatched));
  mapping.entryCount = static_cast<u32>(1 + mapping.maxUnmatched + (count - 1) * cachedEntries);
  entryMemory_ = std::make_unique<EntryMemory>(gpu(), mapping.entryCount, *shared<PoolGrowth>(1));
  mapping.entries = entryMemory_->entries();

  std::size_t end = 0;
  const auto reserve = [&](std::size_t bytes) { return std::exchange(end, (end + bytes + 255) / 256 * 256); };
  const bool exported = onGpu() && !plan_.gpu->aloneOnNode;
  const std::size_t inboxes = reserve(count * mapping.inboxStride), counters = reserve(sizeof(Counters));
  const std::size_t bounces = reserve(count * bounceGroups * nearBounceStride_);
  const std::size_t table = reserve(outboxesOffset + (exported ? outboxesEach * outboxBytesOfGpu : 0));
  if (exported)
    mostLeftByPeers_ = static_cast<u32>(
        std::min<u64>(ranks.mostUnmatchedFromOtherGpus(plan_.firstRank), mapping.maxUnmatched));
  const std::size_t entries = reserve((1 + mostLeftByPeers_) * sizeof(QueueEntry));
  const std::size_t staging = reserve(exported ? peerStagingBytes : 0);
  const std::size_t heap = reserve(exported ? DomainHeaps::firstOwnBytes(true) : 0);
  siteMemory_ = exported ? gpu()->allocateExportable(end) : allocate(end);
  siteBytes_ = end;
  char* const start = siteMemory_.get();
  if (onGpu()) gpu()->zero(start, table + outboxesOffset);
  mapping.inboxes = start + inboxes;
  mapping.counters = reinterpret_cast<Counters*>(start + counters);
  entriesForPeers_ = reinterpret_cast<QueueEntry*>(start + entries);
  mapping.table = reinterpret_cast<TableStart*>(start + table);
  nearBounces_ = start + bounces;
  if (!exported) return;
  peerStaging_ = start + staging;
  firstHeap_ = start + heap;
}

PeerMapping DomainMemory::mappingForPeers() const {
  PeerMapping mapping = peerMapping();
  mapping.entries = entriesForPeers_;
  mapping.entryCount = 1 + mostLeftByPeers_;
  return mapping;
}

void DomainMemory::startCounters() {
  const auto count = static_cast<std::size_t>(plan_.rankCount);
  const std::size_t stride = domain_.inboxStride, together = std::min<std::size_t>(count, 128);
  std::vector<char> inboxes(together * stride);
  const auto inbox = std::make_unique<Inbox>();
  inbox->headAndTail = u64{firstCount} << 32 | firstCount;
  inbox->creditsReturned = inbox->outboxReads = firstCount;
  for (std::size_t slot = 0; slot < together; ++slot)
    std::memcpy(&inboxes[slot * stride], inbox.get(), sizeof(Inbox));
  for (std::size_t first = 0; first < count; first += together)
    upload(domain_.inboxes + first * stride, inboxes.data(), std::min(together, count - first) * stride);
  upload(&domain_.counters->uplinkTail, &firstUplinkTicket, sizeof firstUplinkTicket);
  *uplinkHead_ = firstUplinkTicket;
  for (std::size_t slot = 0; slot < count; ++slot) reports_[slot].downlinkHead = firstCount;
}

void DomainMemory::makeTraceBuffers() {
  std::vector<TraceBuffer> traceBuffers(plan_.rankCount);
  const std::size_t each =
      *plan_.events >= 0 ? *plan_.events : shareOf(2 * mib, plan_.rankCount, 16, 256 * kib);
  TraceEvent* const events = each != 0 ? own<TraceEvent>(traceBuffers.size() * each) : nullptr;
  for (std::size_t slot = 0; slot < traceBuffers.size(); ++slot) {
    traceBuffers[slot].events = events + slot * each;
    traceBuffers[slot].capacity = each;
  }
  traceBuffers_ = ownCopy(traceBuffers);
}

DomainMemory::DomainMemory(const DomainPlan& plan, const RankMap& ranks, const CommunicatorTable& world)
    : plan_(plan),
      methods_(onGpu() ? plan.gpu->methods : TransferMethods{}),
      nearBounceBytes_(nearBounceSize(plan.rankCount, onGpu())),
      nearBounceStride_(onGpu() ? packedBytes(nearBounceBytes_) : nearBounceBytes_) {
  const auto count = static_cast<std::size_t>(plan_.rankCount);
  domain_.mostRequests = plan_.requests;
  domain_.mostSchedules = plan_.collectives != 0 ? plan_.collectives : defaultSchedules(plan_.rankCount);
  domain_.worldSize = ranks.size();
  domain_.domainCount = static_cast<int>(ranks.domainStarts().size()) - 1;
  mapWindows();
  layOutPeerMapping(ranks);
  domain_.processFirst = ranks.firstRank(ranks.processOf(plan_.firstRank));
  domain_.processEnd = ranks.firstRank(ranks.processOf(plan_.firstRank) + 1);
  domain_.bulkBytes = ranks.broadcastsByMpi() ? 256 * kib : impossibleBytes;
  domain_.pieceBytes = shareOf(64 * mib, ranks.largestDomain(), 8 * kib, mib);
  const CommunicatorTable::DomainTable table = partOf(world);
  char* const members = own<char>(table.bytes());
  std::vector<char> image(table.bytes());
  table.write(image.data(), members);
  upload(members, image.data(), image.size());
  world_.resize(count);
  std::memcpy(world_.data(), image.data(), count * sizeof(Member));
  uplink_ = window(methods().uplink, sizeof(Uplink));
  // Or on the first lap, each page's fault would hold up a message.
  if (!onGpu()) std::memset(uplink_.device(), 0, sizeof(Uplink));
  domain_.uplink = reinterpret_cast<Uplink*>(uplink_.device());
  domain_.uplinkHead = uplinkHead_ = shared<u64>(1);
  domain_.refusal = shared<StoredCell>(1);
  domain_.sectorStrided = sectorStrided();
  // Thousands of slots that poll pinned memory in earnest would fill the bus.
  const std::size_t pollers = sectorStrided() ? count : count / 32;
  const bool few = onGpu() ? pollers <= 512 : !plan_.crowded;
  domain_.spinLimit = few ? 128 : 8;
  domain_.longestSleepNs = static_cast<u32>(std::clamp<std::size_t>(8 * pollers, 500, 200'000));
  domain_.crowded = plan_.crowded;
  domain_.errorsReturned = plan_.errorsReturned;
  reports_ = shared<Report>(count);
  privateCalls_ = ownCopy(std::vector<u32>(count));
  hadPrivate_ = shared<u32>(1);
  startCounters();
  if (plan_.events) makeTraceBuffers();
}

bool DomainMemory::hasStarted(int slot) const {
  const u32 launch = launchOf(slot);
  return launch == ownLaunch ||
         (launch != 0 && static_cast<std::int32_t>(launch - plan_.gpu->launches->oldest) >= 0);
}

std::vector<u32> DomainMemory::callsLeftBehind() const {
  return load<Scope::system>(hadPrivate_) != 0 ? read(privateCalls_, plan_.rankCount) : std::vector<u32>();
}

const PeerMapping* DomainMemory::peerWith(int rank) const {
  const auto peer = std::find_if(peers_.begin(), peers_.end(),
                                 [&](const PeerMapping& mapping) { return mapping.holds(rank); });
  return peer == peers_.end() ? nullptr : &*peer;
}

// A mapping starts with its inboxes.
char* DomainMemory::viewOfPeer(int rank, u64 address) const {
  const PeerMapping* const peer = peerWith(rank);
  return peer->inboxes + (address - peerStarts_[peer - peers_.data()]);
}

/// The domains' first ranks form the world's highest table.
void DomainMemory::joinTableOfPeers() {
  std::vector<int> heads{plan_.firstRank};
  for (const PeerMapping& peer : peers_) heads.push_back(peer.firstRank);
  std::sort(heads.begin(), heads.end());
  Member& head = world_.front();
  u32 level = 0;
  while (head.tables[level].count != 0) ++level;
  head.tables[level] = {domain_.table,  0, static_cast<u32>(head.segment), static_cast<u32>(heads.size()),
                        TableSlot::all, 0};
  head.scheduleTables[level] = head.tables[level];
  head.scheduleTables[level].table += peersTableBytes / sizeof(TableStart);
  head.tableRanks[level] = ownCopy(heads);
  head.meetsPeers = true;
  head.peersLevel = static_cast<u8>(level);
}

void DomainMemory::listPeers() {
  int first = domain_.worldSize, end = 0;
  for (const PeerMapping& peer : peers_) {
    first = std::min(first, peer.firstRank);
    end = std::max(end, peer.firstRank + peer.rankCount);
  }
  std::vector<Inbox*> inboxes(end - first);
  for (const PeerMapping& peer : peers_)
    for (int rank = peer.firstRank; peer.holds(rank); ++rank) inboxes[rank - first] = &peer.inboxOf(rank);
  domain_.peers = ownCopy(peers_);
  domain_.firstPeerRank = first;
  domain_.peerRanks = static_cast<u32>(inboxes.size());
  domain_.peerInboxes = ownCopy(inboxes);
}

int DomainMemory::mostOnPeer(const CommunicatorTable& communicator) const {
  const std::vector<Segment>& segments = communicator.segments();
  if (outboxBytes_ == 0 || segments.size() == 2) return 0;
  int most = 0;
  for (auto segment = segments.begin(); segment + 1 != segments.end(); ++segment) {
    if (!isNeighbour(segment->head)) return 0;
    most = std::max(most, segment[1].firstPlace - segment->firstPlace);
  }
  return most;
}

CommunicatorTable::DomainTable DomainMemory::partOf(const CommunicatorTable& communicator) const {
  return communicator.tableFor(plan_.firstRank, plan_.rankCount, mostOnPeer(communicator));
}

/// For a GPU whose peers are all one another's.
void DomainMemory::openOutboxes() {
  int mostSlots = plan_.rankCount;
  for (const PeerMapping& peer : peers_) mostSlots = std::max(mostSlots, peer.rankCount);
  outboxBytes_ = outboxBytesOfGpu / mostSlots / 256 * 256;
  if (static_cast<int>(peers_.size()) + 1 != domain_.domainCount || peers_.size() >= mostInTable) return;
  for (Member& member : world_) member.mostOnPeer = mostSlots;
  joinTableOfPeers();
}

void DomainMemory::makeEndpoints(bool areAllPeers) {
  if (areAllPeers && hasPeers()) openOutboxes();
  const auto count = static_cast<std::size_t>(plan_.rankCount);
  domain_.peerCount = static_cast<int>(peers_.size());
  if (!peers_.empty()) listPeers();
  heaps_ = std::make_unique<DomainHeaps>(DomainHeaps::Plan{
      gpu(), plan_.pinnedFor, firstHeap_, hasPeers(), domain_.domainCount > 1, downlinks_.writeCombined()});
  const u32 farBytes = domain_.domainCount > 1 && methods().bouncesUp
                           ? bounceSize(36 * mib, plan_.rankCount, onGpu() ? 64 * kib : 16 * kib)
                           : 0;
  const u32 farPacketStride = onGpu() ? packetStrideBeside(farBytes / chunksInGroup, plan_.rankCount) : 0;
  const std::size_t nearEach = std::size_t{nearBounceStride_} * bounceGroups,
                    farEach =
                        std::size_t{farBytes} * bounceGroups + std::size_t{farPacketStride} * bounceChunks;
  char* farBounces = farEach != 0 ? shared<char>(count * farEach) : nullptr;
  char* scratch = own<char>(count * firstScratchBytes);
  const std::size_t schedulesEach = domain_.mostSchedules;
  auto* const schedules = ownZeroed<Schedule>(count * schedulesEach);
  auto* const records = ownZeroed<RequestRecord>(count * domain_.recordsEach);
  const u32 bucketsEach = bucketCount(plan_.rankCount, domain_.worldSize, onGpu());
  auto* const buckets = ownZeroed<Bucket>(count * bucketsEach);

  std::vector<Endpoint> endpoints(count);
  for (std::size_t slot = 0; slot < count; ++slot) {
    Endpoint& endpoint = endpoints[slot];
    endpoint.rank = plan_.firstRank + static_cast<int>(slot);
    endpoint.domain = domain_;
    endpoint.inbox = &domain_.inboxOf(endpoint.rank);
    endpoint.downlink = reinterpret_cast<Downlink*>(downlinks_.device()) + slot;
    endpoint.report = reports_ + slot;
    endpoint.aborted = &endpoint.downlink->aborted;
    endpoint.longMeeting = &endpoint.report->meeting;
    endpoint.slotCount = plan_.rankCount;
    if (traceBuffers_ != nullptr) endpoint.traceBuffer = traceBuffers_ + slot;
    endpoint.alerts = traceBuffers_ != nullptr ? u32{isTraced} : 0;
    endpoint.buckets = buckets + slot * bucketsEach;
    endpoint.bucketMask = bucketsEach - 1;
    endpoint.records = records + slot * domain_.recordsEach;
    char* const near = nearBounces_ + slot * nearEach;
    endpoint.bounces[1] =
        onGpu() ? packedPool(near, nearBounceBytes_, nearBounceStride_) : plainPool(near, nearBounceBytes_);
    endpoint.bounces[0] = plainPool(farBounces + slot * farEach, farBytes);
    endpoint.bounces[0].packetStride = farPacketStride;
    endpoint.entriesSeen = entryMemory_->ready();
    endpoint.poolGrowth = &entryMemory_->growth();
    endpoint.entriesForPeers = entriesForPeers_;
    endpoint.siteBytes = siteBytes_;
    endpoint.outboxBytes = outboxBytes_;
    endpoint.threads = 1;
    endpoint.privateRequests.call = privateCalls_ + slot;
    endpoint.privateRequests.tellHost = hadPrivate_;
    endpoint.credits = eagerCredits;
    endpoint.launch.helpedBytes = impossibleBytes;
    endpoint.scratch = {scratch + slot * firstScratchBytes, firstScratchBytes};
    endpoint.schedules = schedules + slot * schedulesEach;
    endpoint.world = world_[slot];
    endpoint.uplinkTail = firstUplinkTicket;
    endpoint.uplinkRoom = firstUplinkTicket + uplinkCells;
    endpoint.inboxHead = endpoint.downlinkHead = endpoint.nearCreditsSeen = firstCount;
    endpoint.inboxReleased = endpoint.downlinkReleased = endpoint.outboxReadsSeen = firstCount;
    endpoint.freeInWindow = userRecordsInWindow(domain_.mostRequests);
    endpoint.meeting.arrivals = u64{firstCount & GridMeeting::numberMask} << GridMeeting::numberShift;
  }
  endpoints_ = ownCopy(endpoints);
}

}  // namespace dcgn::detail
