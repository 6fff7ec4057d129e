#include "transport/domain_channel.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dcgn::detail {
namespace {

bool isAtLeast(u32 round, u32 other) { return static_cast<std::int32_t>(round - other) >= 0; }

/// Whether the cell announces memory that no fence has ordered yet. A write-combined store does not wait for
/// earlier ones.
bool followsStores(const Cell& cell) {
  if (cell.kind == Kind::message) return (cell.flags & (reachable | landed)) == reachable;
  return (cell.flags & inlined) == 0;
}

/// Up to a quarter more, so that a rank whose needs creep up asks rarely.
u64 scratchSize(u64 bytes) {
  return roundUp(std::max<u64>(bytes, 1), std::max(Heap::alignment, BlockPool::blockSize(bytes) / 8));
}

std::unique_ptr<MappedPool> poolOver(const MappedBuffer& buffer) {
  return buffer.bytes() != 0 ? std::make_unique<MappedPool>(buffer) : nullptr;
}

}  // namespace

DomainChannel::DomainChannel(const DomainMemory& memory)
    : memory_(memory),
      uplink_(memory.uplink(), memory.uplinkHead()),
      barPool_(poolOver(memory.barStaging())),
      landingPool_(poolOver(memory.landing())),
      peerStaging_(memory.peerStaging() != nullptr
                       ? std::make_unique<BlockPool>(peerStagingBytes, memory.peerStaging())
                       : nullptr),
      copier_(memory.downlinks().sendsByCopy() ? gpuSystem().makeCopier() : nullptr),
      rings_(memory.rankCount()) {}

bool DomainChannel::stores(std::size_t bytes, CopyCostModel::Source source) const {
  const TransferMethods& methods = memory_.methods();
  if (methods.payloadDown != Transfer::automatic) return methods.payloadDown == Transfer::dmap;
  return methods.costModel.storingPays(static_cast<double>(bytes), source, memory_.copyKernel()->slotGroup());
}

void DomainChannel::stored(const void* start, std::size_t bytes) {
  const MappedBuffer& downlinks = memory_.downlinks();
  unflushed_ = downlinks.writeCombined();
  const auto* from = static_cast<const char*>(start);
  if (copier_ && !copier_->start(downlinks.device() + (from - downlinks.writable()), from, bytes,
                                 downlinks.deviceNumber(), true, 0))
    throw std::runtime_error("CUDA refuses to copy to an inbox");
  if (copier_) ++copies_;
}

void DomainChannel::setWord(u32& word, u32 value) {
  store<Scope::system>(&word, value);
  stored(&word, sizeof word);
}

void DomainChannel::flush() {
  if (std::exchange(unflushed_, false)) flushStores();
  if (!copier_) return;
  copier_->poll(ended_);
  copies_ -= ended_.size();
  ended_.clear();
}

bool DomainChannel::tryPost(int slot, const Cell& cell) {
  RingState& ring = rings_[slot];
  if (ring.tail - ring.headSeen == ringCells)
    ring.headSeen = load<Scope::system>(&memory_.report(slot).downlinkHead);
  if (ring.tail - ring.headSeen == ringCells) return false;
  const Place<u64> place = placeIn(downlink(slot).cells, ringCells, ring.tail++, memory_.sectorStrided());
  storeCell<Scope::system>(place, cell);
  stored(place.words, sizeof cell);
  return true;
}

void DomainChannel::post(const Cell& cell) {
  const int slot = cell.destination - memory_.firstRank();
  ++rings_[slot].posted;
  if (barPool_) barPool_->publish();
  if (landingPool_) landingPool_->publish();
  if (memory_.downlinks().writeCombined() && followsStores(cell)) flushStores();
  const bool behind = !backlogs_.empty() && backlogs_.count(slot) != 0;
  if (behind || !tryPost(slot, cell)) backlogs_[slot].push_back(cell);
}

bool DomainChannel::postBacklogs() {
  bool moved = false;
  for (auto entry = backlogs_.begin(); entry != backlogs_.end();) {
    auto& [slot, cells] = *entry;
    for (; !cells.empty() && tryPost(slot, cells.front()); cells.pop_front()) {
      ++rings_[slot].posted;
      moved = true;
    }
    entry = cells.empty() ? backlogs_.erase(entry) : std::next(entry);
  }
  return moved;
}

void DomainChannel::returnCredits(int rank, u32 count) {
  const int slot = rank - memory_.firstRank();
  setWord(downlink(slot).creditsReturned, rings_[slot].creditsReturned += count);
}

void DomainChannel::returnBounce(int rank, u32 chunks) {
  const int slot = rank - memory_.firstRank();
  setWord(downlink(slot).bouncesReturned, rings_[slot].bouncesReturned ^= chunks);
}

char* DomainChannel::takeScratch(u64 bytes) {
  bytes = scratchSize(bytes);
  const Heap::Block block = memory_.heaps().takeScratch(bytes);
  scratch_[block.device()] = {block, bytes};
  if (Tally* tally = memory_.tally()) tally->scratch += bytes;
  return block.device();
}

void DomainChannel::giveScratch(char* block) {
  const u64 bytes = scratch_.extract(block).mapped().second;
  if (Tally* tally = memory_.tally()) tally->scratch -= bytes;
}

void DomainChannel::grantScratch(Cell request) {
  char*& scratch = granted_[request.body[2]];
  if (scratch != nullptr) giveScratch(scratch);
  scratch = takeScratch(request.body[0]);
  request.flags = 0;
  request.body[0] = scratchSize(request.body[0]);
  request.body[1] = toWord(scratch);
  post(request);
}

void DomainChannel::stopRanks() {
  for (int slot = 0; slot < memory_.rankCount(); ++slot) setWord(downlink(slot).aborted, 1U);
  flush();
}

void DomainChannel::askRanks(u32 round) {
  if (std::exchange(round_, round) != round) fetchesAtQuery_ = uplink_.fetches();
  for (int slot = 0; slot < memory_.rankCount(); ++slot)
    if ((memory_.isUserLaunched() || waitRecord(memory_.firstRank() + slot)) &&
        std::exchange(rings_[slot].round, round) != round)
      setWord(downlink(slot).round, round);
}

// It takes two fetches of the uplink, because the first to end may have started before the query.
bool DomainChannel::settled(u32 round) const {
  return isAtLeast(round_, round) && copies_ == 0 &&
         (!memory_.uplink().fetchesByCopy() || uplink_.fetches() >= fetchesAtQuery_ + 2);
}

std::optional<Awaited> DomainChannel::awaitedSince(int slot, u32 round) const {
  const Report& report = memory_.report(slot);
  const auto read = [](const auto& word) { return load<Scope::system>(&word); };
  if (!isAtLeast(read(report.echo), round)) return std::nullopt;  // pairs with the release in reportWait
  return Awaited{memory_.firstRank() + slot, static_cast<int>(read(report.waitPeer)),
                 read(report.waitStream),    read(report.waitSequence),
                 read(report.waitContext),   read(report.waitSerial) % 2 != 0};
}

std::optional<Cell> DomainChannel::firstUnread(int rank, u32 head) const {
  const int slot = rank - memory_.firstRank();
  for (Cell cell{}; head != rings_[slot].tail; ++head)
    if (loadCell<Scope::system>(placeIn(downlink(slot).cells, ringCells, head, memory_.sectorStrided()),
                                cell) &&
        cell.kind == Kind::message)
      return cell;
  if (const auto backlog = backlogs_.find(slot); backlog != backlogs_.end())
    for (const Cell& cell : backlog->second)
      if (cell.kind == Kind::message) return cell;
  return std::nullopt;
}

std::optional<WaitRecord> DomainChannel::waitRecord(int rank) const {
  const Report& report = reportOf(rank);
  // The echo first: the rest is then no older than it. These pair with the release in reportWait.
  const u32 echo = load<Scope::system>(&report.echo), serial = load<Scope::system>(&report.waitSerial);
  if (serial % 2 == 0) return std::nullopt;
  const auto number = [](const u32& word) { return static_cast<int>(load<Scope::system>(&word)); };
  return WaitRecord{{rank, static_cast<Call>(number(report.waitCall)), number(report.waitPeer),
                     number(report.waitTag), number(report.unexpectedSource), number(report.unexpectedTag)},
                    serial,
                    echo};
}

}  // namespace dcgn::detail
