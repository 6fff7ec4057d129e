#include "transfers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dcgn::detail {
namespace {

constexpr u64 kib = 1024;
constexpr u64 budgetBytes = 16 * kib * kib;
/// A chunk counts as at least this, which bounds their number.
constexpr u64 leastCharge = 16 * kib;
constexpr int chunksEach = 4;
/// A transfer that waits for a rank's next call has one chunk of this size, outside the budget. So it
/// cannot stop the transfers of others, and takes no more than the private memory that it is for.
constexpr u64 unattendedBytes = 32 * kib;

/// Only in a blocking call is the rank sure to be there to copy: a request may outlive its kernel.
bool attends(u32 request) { return request == blockingSend || request == blockingReceive; }

u64 chunkSize(u64 total) {
  return std::clamp<u64>(BlockPool::blockSize(total / chunksEach), 128 * kib, kib * kib);
}

}  // namespace

Transfers::Side Transfers::sideOf(int rank, u32 request, char* address, bool isPrivate, bool receives) {
  const Port* port = switchboard_.portOf(rank);
  if (port == nullptr) return {Mover::remote, rank, -1, address};
  const Location location = isPrivate ? Location{} : gpuSystem().locate(address);
  if (location.kind == MemoryKind::pinned) return {Mover::pinned, rank, -1, address};
  if (location.kind == MemoryKind::managed) return {Mover::managed, rank, -1, address};
  const bool onDevice = location.kind == MemoryKind::device;
  if (!port->memory().onGpu())
    return {onDevice ? Mover::engine : Mover::host, rank, location.device, address};
  const Methods& methods = port->memory().methods();
  const Transfer method = receives ? methods.payloadDown : methods.payloadUp;
  if (onDevice && (method == Transfer::dma || !attends(request)))
    return {Mover::engine, rank, location.device, address};
  return {method == Transfer::dmap ? Mover::mapped : Mover::rank, rank, -1, address};
}

void Transfers::fetch(const Cell& cell) {
  const Side from =
      sideOf(cell.destination, cell.request, toAddress(cell.body[1]), (cell.flags & privateFrom) != 0, false);
  const Side to = sideOf(cell.source, static_cast<u32>(cell.body[3]), toAddress(cell.body[2]),
                         (cell.flags & privateTo) != 0, true);
  const bool senderCopies = (cell.flags & privateFrom) != 0,
             receiverCopies = to.mover == Mover::rank || to.mover == Mover::mapped;
  const bool unattended = (senderCopies && !attends(cell.request)) ||
                          (receiverCopies && !attends(static_cast<u32>(cell.body[3])));
  pump(std::make_shared<Delivery>(Delivery{cell, from, to, unattended}));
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
    complete(transfer->to.rank, static_cast<u32>(transfer->fetch.body[3]), 0);
    complete(transfer->from.rank, transfer->fetch.request, transfer->fetch.flags);
    return;
  }
  if (transfer->unattended)
    return startInbound(transfer, std::min(unattendedBytes, total - transfer->started));
  if (waiting_.empty()) startChunks(transfer);
  if (transfer->chunks == 0) waiting_.push_back(transfer);
}

/// While others wait for the budget, a transfer gets one chunk at a time.
void Transfers::startChunks(const std::shared_ptr<Delivery>& transfer) {
  const u64 total = transfer->fetch.body[0];
  const int most = waiting_.empty() ? chunksEach : 1;
  while (transfer->started < total && transfer->chunks < most && hasBudget())
    startInbound(transfer, std::min(chunkSize(total), total - transfer->started));
}

bool Transfers::hasBudget() const { return inboundBytes_ < budgetBytes; }

u32 Transfers::newChunk(Chunk chunk) {
  if (chunk.stage == nullptr) {
    chunk.stage = staging_.take(chunk.bytes);
    chunk.ownsStage = true;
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

void Transfers::startInbound(const std::shared_ptr<Delivery>& transfer, u64 bytes) {
  const Side &from = transfer->from, &to = transfer->to;
  const u64 offset = transfer->started;
  transfer->started += bytes;
  ++transfer->chunks;
  Chunk chunk{transfer, offset, bytes};
  chunk.budget = transfer->unattended ? nullptr : &inboundBytes_;
  // A user's buffer is its own stage where the other side can reach it.
  const bool needsPinned =
      from.mover == Mover::engine || from.mover == Mover::rank || from.mover == Mover::mapped;
  if (to.mover == Mover::pinned || (to.mover == Mover::host && !needsPinned))
    chunk.stage = to.address + offset;
  else if (from.mover == Mover::pinned)
    chunk.stage = from.address + offset;
  const u32 token = newChunk(std::move(chunk));
  if (from.mover != Mover::remote)
    return move(from, chunks_[token].stage, from.address + offset, false, token);

  if (token > switchboard_.wire().mostTag())
    throw std::runtime_error(fmt::format(
        "more than {} transfers, the limit of MPI's tags, are in flight; complete some requests first",
        token - 1));
  switchboard_.wire().receiveChunk(switchboard_.ranks().processOf(from.rank), chunks_[token].stage, bytes,
                                   token);
  Cell ask = makeCell(Kind::chunk, to.rank, from.rank);
  ask.flags = transfer->fetch.flags;
  ask.request = transfer->fetch.request;
  ask.tag = static_cast<int>(token);
  ask.body[0] = bytes;
  ask.body[1] = toWord(from.address) + offset;
  switchboard_.forward(ask);
}

void Transfers::serve(const Cell& cell, int process) {
  const Order order{
      sideOf(cell.destination, cell.request, toAddress(cell.body[1]), (cell.flags & privateFrom) != 0, false),
      cell.body[0], process, cell.tag};
  if (order.from.mover == Mover::engine)
    orders_.push_back(order);
  else
    startOutbound(order);
}

void Transfers::startOutbound(const Order& order) {
  const Side& from = order.from;
  Chunk chunk{nullptr, 0, order.bytes};
  chunk.process = order.process;
  chunk.tag = order.tag;
  // Only the engines' chunks are sure to end by themselves, so only they may make others wait.
  if (from.mover == Mover::engine) chunk.budget = &outboundBytes_;
  if (from.mover == Mover::host || from.mover == Mover::pinned) chunk.stage = from.address;
  const u32 token = newChunk(std::move(chunk));
  move(from, chunks_[token].stage, from.address, false, token);
}

/// Copies a chunk between its stage and the side's buffer; the token then shows up in `ended_`.
void Transfers::move(const Side& side, char* to, const char* from, bool toSide, u32 token) {
  Chunk& chunk = chunks_[token];
  if (to == from || side.mover == Mover::host || side.mover == Mover::pinned ||
      side.mover == Mover::managed) {
    if (to != from) std::memcpy(to, from, chunk.bytes);
    return ended_.push_back(token);
  }
  Port& port = *switchboard_.portOf(side.rank);
  if (side.mover == Mover::engine) {
    if (!copier_) copier_ = gpuSystem().makeCopier();
    if (copier_->start(to, from, chunk.bytes, side.device, toSide, token)) return;
    // A slot can still copy what the engines refuse, such as memory from malloc in a kernel.
    if (!port.memory().onGpu())
      throw std::runtime_error(
          fmt::format("{}: CUDA refuses to copy its buffer; check the count against the allocation",
                      switchboard_.ranks().describe(side.rank)));
    if (chunk.budget != nullptr) *std::exchange(chunk.budget, nullptr) -= std::max(chunk.bytes, leastCharge);
  }
  askRank(side, to, from, toSide, token);
}

void Transfers::askRank(const Side& side, char* to, const char* from, bool toSide, u32 token) {
  Chunk& chunk = chunks_[token];
  Port& port = *switchboard_.portOf(side.rank);
  // Without a free block the rank uses the stage, which is pinned.
  if (side.mover == Mover::mapped && (chunk.block = port.mapped()->take(chunk.bytes)) != nullptr) {
    chunk.blocks = port.mapped();
    if (toSide) chunk.blocks->write(chunk.block, from, chunk.bytes);
    if (toSide)
      from = chunk.block;
    else
      to = chunk.block;
  }
  Cell copy = makeCell(Kind::copy, side.rank, side.rank);
  copy.body[0] = chunk.bytes;
  copy.body[1] = toWord(from);
  copy.body[2] = toWord(to);
  copy.body[3] = token;
  chunk.withRank = true;
  ++withRanks_;
  port.post(copy);
}

/// One half of a chunk's way is over.
void Transfers::advance(u32 token) {
  Chunk& chunk = chunks_[token];
  if (std::exchange(chunk.withRank, false)) --withRanks_;
  if (MappedBlocks* blocks = std::exchange(chunk.blocks, nullptr)) {
    if (!chunk.filled) blocks->read(chunk.stage, chunk.block, chunk.bytes);
    blocks->give(chunk.block);
  }
  if (!std::exchange(chunk.filled, true)) {
    if (!chunk.transfer)
      return switchboard_.wire().sendChunk(chunk.process, chunk.tag, chunk.stage, chunk.bytes, token);
    const Side& to = chunk.transfer->to;
    return move(to, to.address + chunk.offset, chunk.stage, true, token);
  }
  const Chunk ended = std::move(chunk);
  freeChunks_.push_back(token);
  if (ended.ownsStage) staging_.give(ended.stage);
  if (ended.budget != nullptr) *ended.budget -= std::max(ended.bytes, leastCharge);
  if (!ended.transfer) return;
  ended.transfer->finished += ended.bytes;
  --ended.transfer->chunks;
  pump(ended.transfer);
}

bool Transfers::poll() {
  while (!waiting_.empty() && hasBudget()) {
    const std::shared_ptr<Delivery> next = std::move(waiting_.front());
    waiting_.pop_front();
    startChunks(next);
  }
  for (; !orders_.empty() && outboundBytes_ + orders_.front().bytes <= budgetBytes; orders_.pop_front())
    startOutbound(orders_.front());
  if (copier_) copier_->poll(ended_);
  switchboard_.wire().pollChunks(ended_);
  if (ended_.empty()) return false;
  advancing_.swap(ended_);
  for (const u32 token : advancing_) advance(token);
  advancing_.clear();
  return true;
}

}  // namespace dcgn::detail
