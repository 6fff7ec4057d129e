#include "rendezvous/chunk_pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dcgn::detail {
namespace {

constexpr u64 kib = 1024;
/// For each direction. With the landings, both fit in the first slab of staging memory.
constexpr u64 budgetBytes = 12 * kib * kib;
/// A chunk counts as at least this, which bounds their number.
constexpr u64 leastCharge = 16 * kib;
constexpr int chunksEach = 4;
/// A transfer that waits for a rank's next call has one chunk of this size, outside the budget. So it
/// cannot stop the transfers of others, and takes no more than the private memory that it is for.
constexpr u64 unattendedBytes = 32 * kib;

/// A chunk that needs no stage is bounded only so that others get their turn at the helper.
constexpr u64 inPlaceBytes = 32 * kib * kib;

/// Only in a blocking call is the rank sure to be there to copy: a request may outlive its kernel.
bool attends(u32 request) { return request == blockingSend || request == blockingReceive; }

/// Chunks are `large` where the CPU does not touch them.
u64 chunkSize(u64 total, bool large) {
  return std::clamp<u64>(BlockPool::blockSize(total / chunksEach), 128 * kib, (large ? 4 : 1) * kib * kib);
}

}  // namespace

Transfers::Transfers(Switchboard& switchboard, BlockPool& staging, const std::function<void()>& onThreadStart)
    : switchboard_(switchboard), staging_(staging) {
  for (Port& port : switchboard.ports()) movers_.emplace_back(port, news_, onThreadStart);
}

Movers& Transfers::moversOf(int rank) {
  return movers_[switchboard_.portOf(rank) - switchboard_.ports().data()];
}

Transfers::Side Transfers::sideOf(int rank, u32 request, char* address, bool isPrivate) {
  Side side{Memory::remote, rank, address, attends(request), {}};
  const Port* port = switchboard_.portOf(rank);
  if (port == nullptr) return side;
  if (!isPrivate) side.location = gpuSystem().locate(address);
  switch (side.location.kind) {
    case MemoryKind::pinned: side.memory = Memory::pinned; break;
    case MemoryKind::managed: side.memory = Memory::managed; break;
    case MemoryKind::device: side.memory = Memory::device; break;
    case MemoryKind::host: side.memory = port->memory().onGpu() ? Memory::own : Memory::host; break;
  }
  return side;
}

void Transfers::fetch(const Cell& cell) {
  if (cell.flags == 0 && switchboard_.portOf(cell.source) == switchboard_.portOf(cell.destination))
    return fetchInPlace(cell);
  const Side from =
      sideOf(cell.destination, cell.request, toAddress(cell.body[1]), (cell.flags & privateFrom) != 0);
  const Side to = sideOf(cell.source, static_cast<u32>(cell.body[3]), toAddress(cell.body[2]),
                         (cell.flags & privateTo) != 0);
  const bool senderCopies = (cell.flags & privateFrom) != 0 || from.memory == Memory::own;
  const bool unattended = (senderCopies && !from.attends) || (to.memory == Memory::own && !to.attends);
  const PeerMapping* peer =
      to.onGpu() && !from.onHost() ? switchboard_.portOf(to.rank)->memory().peerWith(from.rank) : nullptr;
  pump(std::make_shared<Delivery>(Delivery{cell, from, to, unattended, peer}));
}

void Transfers::fetchInPlace(const Cell& cell) {
  const Side from{Memory::device, cell.destination, toAddress(cell.body[1]), attends(cell.request), {}};
  const Side to{
      Memory::device, cell.source, toAddress(cell.body[2]), attends(static_cast<u32>(cell.body[3])), {}};
  pump(std::make_shared<Delivery>(Delivery{cell, from, to, false, nullptr, true}));
}

// To the code below, a broadcast is a fetch whose other side is remote.
void Transfers::broadcast(const Cell& cell) {
  const Side own = sideOf(cell.source, cell.request, toAddress(cell.body[1]), cell.flags != 0);
  const Side others{Memory::remote, noRank, nullptr, true, {}};
  const bool gives = switchboard_.portOf(cell.destination) != nullptr;
  const auto transfer =
      std::make_shared<Delivery>(Delivery{cell, gives ? own : others, gives ? others : own, false, nullptr});
  transfer->root = switchboard_.ranks().peopledBefore(switchboard_.ranks().processOf(cell.destination));
  pump(transfer);
}

void Transfers::broadcastInTurn(u32 token) {
  Delivery& transfer = *chunks_[token].transfer;
  transfer.filled.emplace(chunks_[token].offset, token);
  while (const auto next = transfer.filled.extract(transfer.sent)) {
    const Chunk& chunk = chunks_[next.mapped()];
    switchboard_.wire().broadcastChunk(transfer.root, chunk.stage, chunk.bytes, next.mapped());
    transfer.sent += chunk.bytes;
  }
}

void Transfers::complete(int rank, u32 request, u8 flags) {
  Cell cell = makeCell(Kind::complete, rank, rank);
  cell.flags = flags;
  cell.request = request;
  switchboard_.forward(cell);
}

/// Starts as many of the transfer's chunks as there is room for, or completes it.
void Transfers::pump(const std::shared_ptr<Delivery>& transfer) {
  const u64 total = transfer->fetch.body[0];
  if (transfer->finished == total) {
    if (transfer->root >= 0) return complete(transfer->fetch.source, transfer->fetch.request, 0);
    complete(transfer->to.rank, static_cast<u32>(transfer->fetch.body[3]), 0);
    complete(transfer->from.rank, transfer->fetch.request, transfer->fetch.flags);
    return;
  }
  if (transfer->unattended)
    return startInbound(transfer, std::min(unattendedBytes, total - transfer->started));
  if (waiting_.empty()) startChunks(transfer);
  if (transfer->chunks == 0) waiting_.push_back(transfer);
}

/// Whether the GPU or its engines move the payload straight between device and pinned memory.
bool Transfers::crossesBusOnly(const Delivery& transfer) {
  const bool up = transfer.from.memory == Memory::device;
  const Side &device = up ? transfer.from : transfer.to, &host = up ? transfer.to : transfer.from;
  return device.memory == Memory::device && host.memory == Memory::pinned &&
         switchboard_.portOf(device.rank)->memory().methods().payloadUp != Transfer::dmap;
}

/// While others wait for the budget, a transfer gets one chunk at a time.
void Transfers::startChunks(const std::shared_ptr<Delivery>& transfer) {
  const u64 total = transfer->fetch.body[0];
  const int most = waiting_.empty() ? chunksEach : 1;
  const u64 each = transfer->inPlace
                       ? inPlaceBytes
                       : chunkSize(total, transfer->peer != nullptr || crossesBusOnly(*transfer));
  while (transfer->started < total && transfer->chunks < most && hasBudget())
    startInbound(transfer, std::min(each, total - transfer->started));
}

bool Transfers::hasBudget() const { return inboundBytes_ < budgetBytes; }

u32 Transfers::newChunk(Chunk chunk) {
  if (chunk.stage == nullptr) {
    chunk.stage = staging_.take(chunk.bytes);
    chunk.stages = &staging_;
  }
  if (chunk.budget != nullptr) *chunk.budget += std::max(chunk.bytes, leastCharge);
  if (freeChunks_.empty()) {
    freeChunks_.push_back(static_cast<u32>(chunks_.size()));
    chunks_.emplace_back();
  }
  const u32 token = freeChunks_.back();
  freeChunks_.pop_back();
  chunks_[token] = std::move(chunk);
  return token;
}

/// A user's buffer is its own stage where the other side can reach it.
void Transfers::chooseStage(Chunk& chunk) {
  const Side &from = chunk.transfer->from, &to = chunk.transfer->to;
  if (to.memory == Memory::remote) {
    if (from.memory == Memory::host || from.memory == Memory::pinned)
      chunk.stage = from.address + chunk.offset;
    return;
  }
  if (chunk.transfer->inPlace) {
    chunk.stage = from.address + chunk.offset;
    chunk.onDevice = true;
    return;
  }
  Port& port = *switchboard_.portOf(to.rank);
  if (chunk.transfer->peer != nullptr) {
    const auto isOn = [&](int rank) {
      return from.location.device == switchboard_.portOf(rank)->memory().gpu()->number();
    };
    const bool reached =
        from.memory == Memory::device && (isOn(to.rank) || (isOn(from.rank) && from.location.peersReach));
    chunk.stage = reached ? from.address + chunk.offset : port.peerStaging()->tryTake(chunk.bytes);
    chunk.onDevice = chunk.stage != nullptr;
    if (chunk.onDevice && !reached) chunk.stages = port.peerStaging();
    if (chunk.onDevice) return;
  }
  // Storing pays where it saves the CPU's copy to pinned memory; a method may also ask for it.
  const bool pageable = from.memory == Memory::host || from.memory == Memory::managed;
  const Rates& rates = port.memory().methods().rates;
  const Transfer method = port.memory().methods().payloadDown;
  const bool stores = method == Transfer::dmap ||
                      (method == Transfer::automatic && pageable && rates.storing > rates.staging);
  if (to.onGpu() && stores && (to.attends || to.memory == Memory::own))
    chunk.block = port.mapped()->take(chunk.bytes);
  if (chunk.block != nullptr) chunk.blocks = port.mapped();

  if (to.memory == Memory::pinned || (to.memory == Memory::host && !from.onGpu()))
    chunk.stage = to.address + chunk.offset;
  else if (from.memory == Memory::pinned || (pageable && chunk.block != nullptr))
    chunk.stage = from.address + chunk.offset;
}

void Transfers::askProcess(u32 token) {
  const Chunk& chunk = chunks_[token];
  const Delivery& transfer = *chunk.transfer;
  Cell ask = makeCell(Kind::chunk, transfer.to.rank, transfer.from.rank);
  ask.flags = transfer.fetch.flags;
  ask.request = transfer.fetch.request;
  ask.tag = static_cast<int>(token);
  ask.body[0] = chunk.bytes;
  ask.body[1] = toWord(transfer.from.address) + chunk.offset;
  if (chunk.onDevice) {
    ask.body[2] = toWord(chunk.stage) + transfer.peer->shift;
  } else if (token <= switchboard_.wire().mostTag()) {
    switchboard_.wire().receiveChunk(switchboard_.ranks().processOf(transfer.from.rank), chunk.stage,
                                     chunk.bytes, token);
  } else {
    throw std::runtime_error(fmt::format(
        "more than {} transfers, the limit of MPI's tags, are in flight; complete some requests first",
        switchboard_.wire().mostTag()));
  }
  switchboard_.forward(ask);
}

void Transfers::startInbound(const std::shared_ptr<Delivery>& transfer, u64 bytes) {
  const u64 offset = std::exchange(transfer->started, transfer->started + bytes);
  ++transfer->chunks;
  Chunk chunk{transfer, offset, bytes};
  chunk.budget = transfer->unattended || transfer->inPlace ? nullptr : &inboundBytes_;
  chooseStage(chunk);
  const u32 token = newChunk(std::move(chunk));
  if (transfer->from.memory != Memory::remote)
    move(transfer->from, transfer->from.address + offset, false, token);
  else if (transfer->root >= 0)
    broadcastInTurn(token);
  else
    askProcess(token);
}

void Transfers::serve(const Cell& cell, int process) {
  const Order order{
      sideOf(cell.destination, cell.request, toAddress(cell.body[1]), (cell.flags & privateFrom) != 0), cell,
      process};
  if (order.from.memory == Memory::device && cell.body[2] == 0)
    orders_.push_back(order);
  else
    startOutbound(order);
}

void Transfers::startOutbound(const Order& order) {
  const Side& from = order.from;
  Chunk chunk{nullptr, 0, order.ask.body[0], toAddress(order.ask.body[2])};
  chunk.process = order.process;
  chunk.tag = order.ask.tag;
  chunk.onDevice = chunk.stage != nullptr;
  // Only chunks of device memory are sure to end by themselves, so only they may make others wait.
  if (!chunk.onDevice && from.memory == Memory::device) chunk.budget = &outboundBytes_;
  if (!chunk.onDevice && (from.memory == Memory::host || from.memory == Memory::pinned))
    chunk.stage = from.address;
  // The envelope of a direct message passed no comm thread that could have flagged it.
  if (from.memory == Memory::own && !from.attends && (order.ask.flags & privateFrom) == 0)
    tellProcess(chunk, privateFrom);
  move(from, from.address, false, newChunk(std::move(chunk)));
}

/// Copies a chunk between its stage and its part of the side's buffer; the token then shows up as ended.
void Transfers::move(const Side& side, char* buffer, bool toSide, u32 token) {
  Chunk& chunk = chunks_[token];
  char* stage = chunk.stage;
  if (buffer == stage || (side.onHost() && !chunk.onDevice)) {
    if (buffer != stage) std::memcpy(toSide ? buffer : stage, toSide ? stage : buffer, chunk.bytes);
    return news_.ended.push_back(token);
  }
  Port& port = *switchboard_.portOf(side.rank);
  Move::Rank copier = side.attends ? Move::Rank::waits : Move::Rank::perhaps;
  if (side.memory == Memory::own) copier = Move::Rank::alone;
  if (!port.memory().onGpu()) copier = Move::Rank::never;
  Way way = toSide ? Way::down : Way::up;
  if (chunk.onDevice) way = side.memory == Memory::pinned ? Way::down : Way::within;

  if (toSide && chunk.block != nullptr) {
    chunk.blocks->write(chunk.block, stage, chunk.bytes);
    stage = chunk.block;
    way = Way::within;
  } else if (way == Way::up && copier != Move::Rank::perhaps &&
             port.memory().methods().payloadUp == Transfer::dmap) {
    chunk.readBlock = port.mapped()->take(chunk.bytes);
    if (chunk.readBlock != nullptr) {
      chunk.readBlocks = port.mapped();
      stage = chunk.readBlock;
      way = Way::within;
    }
  }
  if (stage != chunk.stage) port.memory().tally()->throughHost += chunk.bytes;
  const int device = port.memory().onGpu() ? port.memory().gpu()->number() : side.location.device;
  moversOf(side.rank).start(
      {toSide ? buffer : stage, toSide ? stage : buffer, chunk.bytes, way, copier, side.rank, device, token});
}

void Transfers::tellProcess(const Chunk& chunk, u8 flags) {
  Cell cell = makeCell(Kind::copied, 0, 0);
  cell.flags = flags;
  cell.body[0] = static_cast<u32>(chunk.tag);
  switchboard_.wire().post(chunk.process, cell);
}

void Transfers::releaseBudget(Chunk& chunk) {
  if (chunk.budget != nullptr) *std::exchange(chunk.budget, nullptr) -= std::max(chunk.bytes, leastCharge);
}

/// One half of a chunk's way is over.
void Transfers::advance(u32 token) {
  Chunk& chunk = chunks_[token];
  if (MappedBlocks* blocks = std::exchange(chunk.readBlocks, nullptr)) {
    blocks->read(chunk.stage, chunk.readBlock, chunk.bytes);
    blocks->give(chunk.readBlock);
  }
  if (!std::exchange(chunk.filled, true)) {
    if (chunk.transfer && chunk.transfer->to.memory == Memory::remote) return broadcastInTurn(token);
    if (chunk.transfer)
      return move(chunk.transfer->to, chunk.transfer->to.address + chunk.offset, true, token);
    if (!chunk.onDevice)
      return switchboard_.wire().sendChunk(chunk.process, chunk.tag, chunk.stage, chunk.bytes, token);
    tellProcess(chunk, 0);
  }
  releaseBudget(chunk);
  const Chunk ended = std::move(chunk);
  freeChunks_.push_back(token);
  if (ended.stages != nullptr) ended.stages->give(ended.stage);
  if (ended.blocks != nullptr) ended.blocks->give(ended.block);
  if (!ended.transfer) return;
  ended.transfer->finished += ended.bytes;
  --ended.transfer->chunks;
  pump(ended.transfer);
}

bool Transfers::busy() const {
  std::size_t withRanks = 0;
  for (const Movers& movers : movers_) withRanks += movers.withRanks();
  return chunks_.size() - freeChunks_.size() > withRanks || (!waiting_.empty() && hasBudget());
}

bool Transfers::poll() {
  while (!waiting_.empty() && hasBudget()) {
    const std::shared_ptr<Delivery> next = std::move(waiting_.front());
    waiting_.pop_front();
    startChunks(next);
  }
  for (; !orders_.empty() && outboundBytes_ + orders_.front().ask.body[0] <= budgetBytes; orders_.pop_front())
    startOutbound(orders_.front());
  for (Movers& movers : movers_) movers.poll();
  for (; !news_.parked.empty(); news_.parked.pop_back()) releaseBudget(chunks_[news_.parked.back()]);
  switchboard_.wire().pollChunks(news_.ended);
  if (news_.ended.empty()) return false;
  advancing_.swap(news_.ended);
  for (const u32 token : advancing_) advance(token);
  advancing_.clear();
  return true;
}

}  // namespace dcgn::detail
