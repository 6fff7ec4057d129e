#include "one_sided/exchange_plan.hpp"

#include <algorithm>
#include <cstring>

#include "one_sided/overlap.hpp"

namespace dcgn::detail {
namespace {

constexpr u64 lineBytes = 128;
constexpr u32 warpShift = 5;
/// A thread has four packets in flight.
constexpr u64 threadBytes = 4 * sizeof Packet::words, warpBytes = threadBytes << warpShift;
constexpr u64 mostPartBytes = warpBytes << 19;
/// Plain bytes are copied faster than packets, but need a fence and a flag. That pays for a rank which
/// receives more than this for each of its threads.
constexpr u64 mostPackedBytesEach = 512;

/// The room for that many bytes of a link. Each message and each part starts a stripe, or a wide word.
u64 stagedBytes(u64 bytes, bool isPacked) {
  return isPacked ? roundUp(bytes, stripeBytes) / stripeBytes * packedBytes(stripeBytes)
                  : roundUp(bytes, sizeof(Packet));
}

/// The widest tiles with which so many threads make the fewest trips to memory, one after another.
u32 tileShiftFor(u32 threads, u64 parts, u64 longest) {
  u32 best = 0;
  u64 fewest = ~u64{0};
  for (u32 shift = 0; shift <= std::min(warpShift, highestBit(threads)); ++shift) {
    const u64 tiles = threads >> shift, each = threadBytes << shift;
    const u64 trips =
        (parts + tiles - 1) / tiles * std::max<u64>(1, roundUp(roundUp(longest, stripeBytes), each) / each);
    // Narrow tiles waste much of each access, so they must gain a good deal.
    if (trips * 3 <= std::min(fewest, ~u64{0} / 4) * 4) best = shift;
    fewest = std::min(fewest, trips);
  }
  return best;
}

template <class T>
void append(std::vector<char>& image, const T* values, std::size_t count) {
  const auto* const bytes = reinterpret_cast<const char*>(values);
  image.insert(image.end(), bytes, bytes + count * sizeof(T));
}

}  // namespace

void ExchangePlan::Direction::measure(bool packs) {
  isPacked = packs;
  payload = bytes = 0;
  std::stable_sort(messages.begin(), messages.end(),
                   [](const Described* a, const Described* b) { return a->tag < b->tag; });
  for (const Described* const message : messages) {
    payload += message->layout.bytes;
    bytes += stagedBytes(message->layout.bytes, isPacked);
  }
  stride = roundUp(std::max<u64>(bytes, 1), lineBytes);
}

void ExchangePlan::takeFarStaging(Partner& partner) {
  DomainHeaps& heaps = memory_.heaps();
  const u64 bytes = 2 * partner.in.stride;
  ExchangeRelay::Inbound& inbound = partner.inbound;
  inbound = {heaps.takeWritable(2 * sizeof(u32)),
             partner.in.bytes <= ExchangeRelay::mostBatchedBytes ? heaps.takeWritable(bytes)
                                                                 : heaps.host().take(bytes),
             partner.in.stride};
  std::memset(inbound.flags.host(), 0, 2 * sizeof(u32));
  partner.in.staging = inbound.staging.device();
  partner.flags = inbound.flags.device();
}

ExchangePlan::ExchangePlan(const DomainMemory& memory, int rank, std::vector<Described> messages, u32 threads,
                           Offer& offer)
    : memory_(memory), rank_(rank), threads_(threads), messages_(std::move(messages)) {
  u64 received = 0;
  for (const Described& message : messages_) {
    if (message.isReceive != 0) received += message.layout.bytes;
    Partner& partner = partners_[message.peer];
    (message.isReceive != 0 ? partner.in : partner.out).messages.push_back(&message);
    offer.messages.push_back({message.peer, message.tag, message.layout.bytes, message.isReceive != 0});
  }
  // A neighbour's staging follows a line for its flags.
  for (auto& [peer, partner] : partners_) {
    partner.isNear = memory.isNeighbour(peer);
    partner.in.measure(partner.isNear && memory.onGpu() && received <= threads * mostPackedBytesEach);
    if (partner.isNear) nearBytes_ += lineBytes + 2 * partner.in.stride;
  }
  near_ = memory.heaps().own().take(nearBytes_);
  const u64 slab = PeerSlabs::offerSlab(memory, rank, near_, offer);
  char* next = near_.device();
  for (auto& [peer, partner] : partners_) {
    if (partner.isNear) {
      partner.flags = next;
      partner.in.staging = next + lineBytes;
      next += lineBytes + 2 * partner.in.stride;
    } else {
      takeFarStaging(partner);
    }
    const bool isAddressed = partner.isNear || partner.inbound.staging.slab().bar.bytes() == 0;
    offer.sites.push_back({rank, peer, 0, isAddressed ? toWord(partner.in.staging) : 0, slab,
                           partner.in.isPacked ? 1U : 0U, toWord(&partner.inbound)});
  }
  flushStores();
}

void ExchangePlan::connect(Partner& partner, const Site& site, PeerSlabs& slabs, ExchangeLink& link) {
  Direction &out = partner.out, &in = partner.in;
  // Only a flag orders the reuse of plain staging, so a link has packets both ways or neither.
  const bool packs = in.isPacked && site.size != 0;
  in.measure(packs);
  out.measure(packs);
  link.arrival = in.isPacked ? in.staging + offsetof(Packet, epoch) : partner.flags;
  link.arrivalStride = in.isPacked ? in.stride : sizeof(u32);
  link.sentBytes = out.payload;
  link.receivedBytes = in.payload;
  link.peer = site.owner;
  link.tag = in.messages.empty() ? anyTag : in.messages.front()->tag;
  if (partner.isNear) {
    out.staging = slabs.addressOf(site, memory_);
    if (!out.isPacked) link.flags = reinterpret_cast<u32*>(out.staging - lineBytes);
    return;
  }
  const bool fillsItself = site.address != 0 && memory_.isInProcess(site.owner);
  out.staging = fillsItself ? toAddress(site.address)
                            : farStaging_.emplace_back(memory_.heaps().host().take(2 * out.stride)).device();
  outbound_.push_back(
      {rank_, site.owner, site.inbound, fillsItself ? 0 : out.bytes, out.staging, out.stride});
}

const BufferLayout* ExchangePlan::layoutOf(const Described& message) const {
  return reinterpret_cast<const BufferLayout*>(
      toAddress(layouts_ + (&message - messages_.data()) * sizeof(BufferLayout)));
}

/// Each warp gets about two parts, so that messages of any lengths share the threads evenly. With warps to
/// spare, a thread gets one packet.
ExchangeState::Side ExchangePlan::divide(bool receives, u64 links, std::vector<ExchangePart>& parts) const {
  u64 total = 0, longest = 0;
  for (const auto& [peer, partner] : partners_) total += (receives ? partner.in : partner.out).payload;
  const u64 warps = std::max(1U, threads_ >> warpShift);
  const u64 most = total <= warps * stripeBytes / 2
                       ? stripeBytes
                       : std::clamp<u64>(roundUp(total / (2 * warps), warpBytes), warpBytes, mostPartBytes);
  const std::size_t before = parts.size();
  for (const auto& [peer, partner] : partners_) {
    const Direction& way = receives ? partner.in : partner.out;
    const auto* const link =
        reinterpret_cast<const ExchangeLink*>(toAddress(std::exchange(links, links + sizeof(ExchangeLink))));
    const auto add = [&](Cursor buffer, char* staging, u64 bytes) {
      parts.push_back({buffer, staging, way.stride, link, static_cast<u32>(bytes), way.isPacked});
      longest = std::max(longest, bytes);
    };
    char* staging = way.staging;
    for (const Described* const message : way.messages) {
      const u64 bytes = message->layout.bytes;
      const u64 pieces = std::max<u64>(1, roundUp(bytes, most) / most),
                each = roundUp(roundUp(bytes, pieces) / pieces, stripeBytes);
      for (u64 at = 0; at < bytes; at += each)
        add(message->layout.isContiguous() ? Cursor{message->data + at}
                                           : Cursor{message->data, layoutOf(*message), at},
            staging + stagedBytes(at, way.isPacked), std::min(each, bytes - at));
      staging += stagedBytes(bytes, way.isPacked);
    }
    // A part is also what makes a wait look for its link.
    if (way.payload == 0 && (receives || way.isPacked))
      add({toAddress(toWord(link) + offsetof(ExchangeLink, filler))}, staging,
          way.isPacked ? sizeof link->filler : 0);
  }
  const auto count = static_cast<u32>(parts.size() - before);
  return {count, tileShiftFor(threads_, count, longest)};
}

std::vector<char> ExchangePlan::complete(const std::map<int, Site>& sites, PeerSlabs& slabs,
                                         ExchangeRelay& relay, Key traced, Made& made) {
  std::vector<ExchangeLink> links;
  for (auto& [peer, partner] : partners_) connect(partner, sites.at(peer), slabs, links.emplace_back());
  // The parts name the tables behind them, so they are counted first.
  std::vector<ExchangePart> parts;
  ExchangeState state{};
  const auto list = [&] {
    parts.clear();
    state.sends = divide(false, toWord(state.links), parts);
    state.receives = divide(true, toWord(state.links), parts);
  };
  list();
  const u64 linksAt = sizeof state + parts.size() * sizeof(ExchangePart),
            layoutsAt = linksAt + links.size() * sizeof(ExchangeLink);
  state_ = memory_.heaps().own().take(layoutsAt + messages_.size() * sizeof(BufferLayout));
  state.links = reinterpret_cast<const ExchangeLink*>(state_.device() + linksAt);
  layouts_ = toWord(state_.device() + layoutsAt);
  list();

  state.id = made.id;
  state.run = firstRun;
  state.linkCount = static_cast<u32>(links.size());
  for (const auto& [peer, partner] : partners_)
    if (!partner.out.isPacked) state.ending |= ExchangeState::raisesFlags;
  if (isInPlace(messages_)) state.ending |= ExchangeState::isInPlace;
  if (!outbound_.empty()) doorbell_ = relay.addDoorbell(memory_.heaps().host(), outbound_);
  state.doorbell = doorbell_.get();
  state.traced = traced;
  for (const Described& message : messages_)
    if (!memory_.onGpu() && gpuSystem().locate(message.data).device >= 0) state.deviceBuffer = message.data;
  made.copy = state_.device();
  made.zeroed = near_.device();
  made.zeroedBytes = nearBytes_;

  std::vector<char> image;
  append(image, &state, 1);
  append(image, parts.data(), parts.size());
  append(image, links.data(), links.size());
  for (const Described& message : messages_) append(image, &message.layout, 1);
  return image;
}

}  // namespace dcgn::detail
