#include "port.hpp"

namespace dcgn::detail {

Port::Port(const DomainMemory& memory)
    : memory_(memory),
      lanes_(memory.rankCount()),
      scratch_([&memory](std::size_t bytes) { return memory.allocate(bytes); }) {}

bool Port::take(Cell& cell) {
  Uplink& uplink = memory_.uplink();
  if (!loadCell<Scope::system>(placeIn(uplink.cells, uplinkCells, static_cast<u32>(uplinkHead_)), cell))
    return false;
  if (++uplinkHead_ % laneBatch == 0) store<Scope::system>(&uplink.head, uplinkHead_);
  return true;
}

bool Port::tryPost(int slot, const Cell& cell) {
  Lane& lane = lanes_[slot];
  if (lane.tail - lane.headSeen == laneCells)
    lane.headSeen = load<Scope::system>(&memory_.report(slot).downlinkHead);
  if (lane.tail - lane.headSeen == laneCells) return false;
  storeCell<Scope::system>(placeIn(memory_.downlink(slot).cells, laneCells, lane.tail++, memory_.spread()),
                           cell);
  return true;
}

void Port::post(const Cell& cell) {
  const int slot = cell.destination - memory_.firstRank();
  const bool behind = !backlogs_.empty() && backlogs_.count(slot) != 0;
  if (behind || !tryPost(slot, cell)) backlogs_[slot].push_back(cell);
}

bool Port::postBacklogs() {
  bool moved = false;
  for (auto entry = backlogs_.begin(); entry != backlogs_.end();) {
    auto& [slot, cells] = *entry;
    for (; !cells.empty() && tryPost(slot, cells.front()); cells.pop_front()) moved = true;
    entry = cells.empty() ? backlogs_.erase(entry) : std::next(entry);
  }
  return moved;
}

void Port::returnCredit(int rank) {
  const int slot = rank - memory_.firstRank();
  store<Scope::system>(&memory_.downlink(slot).creditsReturned, ++lanes_[slot].creditsReturned);
}

void Port::returnBounce(int rank, u32 index) {
  const int slot = rank - memory_.firstRank();
  store<Scope::system>(&memory_.downlink(slot).bouncesReturned, lanes_[slot].bouncesReturned ^= 1U << index);
}

void Port::grantScratch(int rank, u64 bytes) {
  char*& scratch = lanes_[rank - memory_.firstRank()].scratch;
  if (scratch != nullptr) scratch_.give(scratch);
  scratch = scratch_.take(bytes);
  Cell grant = makeCell(Kind::scratch, rank, rank);
  grant.body[0] = BlockPool::blockSize(bytes);
  grant.body[1] = toWord(scratch);
  post(grant);
}

void Port::stopRanks() {
  for (int slot = 0; slot < memory_.rankCount(); ++slot)
    store<Scope::system>(&memory_.downlink(slot).aborted, 1U);
}

std::optional<WaitRecord> Port::waitRecord(int rank) const {
  const Report& report = memory_.report(rank - memory_.firstRank());
  const u32 serial = load<Scope::system>(&report.waitSerial);  // pairs with the release in checkIn
  if (serial % 2 == 0) return std::nullopt;
  return WaitRecord{serial, static_cast<Call>(load<Scope::system>(&report.waitCall)),
                    static_cast<int>(load<Scope::system>(&report.waitPeer)),
                    static_cast<int>(load<Scope::system>(&report.waitTag))};
}

}  // namespace dcgn::detail
