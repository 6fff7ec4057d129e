#include "rendezvous/eager_staging.hpp"

#include <array>

namespace dcgn::detail {
namespace {

constexpr std::size_t mostStagedBytes = std::size_t{4} << 20;
/// The comm thread does nothing else while it stores. Larger payloads go in chunks, which the slot can copy
/// meanwhile.
constexpr std::size_t mostStoredBytes = std::size_t{1} << 20;

/// `epoch` is 0 for plain bytes.
void markStaged(Cell& envelope, const char* block, u32 epoch = 0) {
  envelope.body[1] = toWord(block);
  envelope.body[2] = epoch;
  envelope.flags = (envelope.flags & ~packed) | reachable | landed | (epoch != 0 ? packed : 0);
}

}  // namespace

/// The slot then needs no fence, neither before it reads nor before it answers.
bool EagerStaging::landsInPackets(DomainChannel& to, Cell& envelope, const Payload& payload) {
  if (to.landingPool() == nullptr || payload.bytes > mostPackedForHost || (envelope.flags & bounced) == 0)
    return false;
  const auto bytes = static_cast<u32>(payload.bytes);
  char* const block = to.landingPool()->take(packedBytes(bytes));
  if (block == nullptr) return false;
  std::array<char, mostPackedForHost> plain;
  if (payload.isPacked) payload.copyTo(plain.data());
  if (++epoch_ == 0) epoch_ = 1;
  pack(to.landingPool()->toWrite(block, packetsIn(bytes) * sizeof(Packet)),
       payload.isPacked ? plain.data() : payload.data, bytes, epoch_);
  markStaged(envelope, block, epoch_);
  return true;
}

void EagerStaging::offer(DomainChannel& to, Cell& envelope, Payload payload, CopyCostModel::Source source) {
  if (landsInPackets(to, envelope, payload)) return;
  const bool mayStore =
      payload.bytes <= mostStoredBytes && !payload.isPacked && to.stores(payload.bytes, source);
  if (char* block = mayStore ? to.barPool()->take(payload.bytes) : nullptr) {
    payload.copyTo(to.barPool()->toWrite(block, payload.bytes));
    return markStaged(envelope, block);
  }
  if (!to.memory().methods().bouncesDown || (envelope.flags & bounced) == 0) return;
  if (source == CopyCostModel::Source::bounce && !payload.isPacked) {
    envelope.flags |= reachable;
  } else if (stagedBytes_ < mostStagedBytes) {
    stagedBytes_ += BlockPool::blockSize(payload.bytes);
    char* const block = staging_.take(payload.bytes);
    payload.copyTo(block);
    markStaged(envelope, block);
    if (to.memory().downlinks().writeCombined()) flushStores();
  }
}

void EagerStaging::release(DomainChannel& at, char* block) {
  for (MappedPool* const pool : {at.landingPool(), at.barPool()})
    if (pool != nullptr && pool->holds(block)) return pool->give(block);
  stagedBytes_ -= staging_.give(block);
}

}  // namespace dcgn::detail
