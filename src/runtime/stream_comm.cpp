#include "dcgn/stream_comm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/log.hpp"
#include "dcgn/buffer.hpp"
#include "memory/own_launch.hpp"
#include "runtime/gpu_worker.hpp"

namespace dcgn {
namespace {

/// In the kernel it would be an illegal address, which CUDA reports later and without a name.
void needAddressable(const void* address, bool used, const char* what) {
  if (!used || address == nullptr) return;
  const detail::Location location = detail::gpuSystem().locate(address);
  if (location.kind == detail::MemoryKind::host && location.device < 0)
    throw std::runtime_error(
        fmt::format("the {} is in ordinary host memory; use device, managed or pinned memory", what));
}

void needAddressable(const detail::Parts& parts) {
  needAddressable(parts.data, parts.bytes != 0, "buffer");
  needAddressable(parts.counts, true, "array of counts");
  needAddressable(parts.offsets, true, "array of offsets");
}

/// The kernel refuses a bad layout.
void needAddressable(const detail::LaidOut& buffer, int peer) {
  needAddressable(buffer.data, peer != noRank && buffer.layout.bytes != 0 && !buffer.isRefused(false),
                  "buffer");
}

/// A small block finds room beside other kernels more easily.
int threadsFor(detail::u64 bytes) { return bytes <= (64 << 10) ? 256 : 1024; }

/// What the slot's threads copy or reduce. The host cannot see varying parts, and takes them for middling.
detail::u64 workOf(const detail::StreamCollective& call) {
  constexpr detail::u64 middling = 1 << 20;
  const auto bytesOf = [&](const detail::Parts& parts) {
    const bool isOne = parts.step == 0 && call.call != detail::Call::reduceScatter;
    return detail::varies(parts) ? middling : detail::bytesOf(parts.bytes, isOne ? 1 : call.membership.size);
  };
  return std::max(bytesOf(call.in), bytesOf(call.out));
}

/// A mesh is a plain value and cannot own what it refers to. So the process keeps one copy of each table.
const int* keep(std::vector<int> table) {
  static std::mutex mutex;
  static std::set<std::vector<int>> tables;
  const std::lock_guard lock(mutex);
  return tables.insert(std::move(table)).first->data();
}

}  // namespace

StreamComm::StreamComm(Gpu& gpu, CUstream_st* stream, int slot, detail::DefaultStream zero)
    : gpu_(gpu),
      stream_(stream != nullptr ? stream : reinterpret_cast<CUstream_st*>(zero)),
      slot_(slot),
      membership_{nullptr, detail::worldContext, gpu.firstRank() + slot, gpu.worker_->memory().worldSize()} {
  gpu.worker_->guarded("StreamComm", [&] {
    if (slot < 0 || slot >= gpu.slotCount())
      throw std::runtime_error(detail::explainBadSlot(slot, gpu.slotCount()));
    // A slot that is running may be waiting for this one's messages, so then the first collective does it.
    if (!gpu.worker_->mayHaveKernels()) gpu.worker_->gpu().handle->reserveLocalMemoryForCalls();
  });
  gpu.worker_->allowUserLaunches("StreamComm");
}

void StreamComm::adopt(const detail::Endpoint* slot, const detail::Membership& membership) {
  membership_ = membership;
  gpu_.worker_->guarded("StreamComm", [&] {
    if (*this && slot != gpu_.worker_->memory().endpoints() + slot_)
      throw std::runtime_error(
          "the communicator is not one of this GPU's slots'; pass the Gpu whose kernel made it");
  });
}

void StreamComm::needRank() const {
  if (!*this)
    throw std::runtime_error("the communicator is null; it has been released, or its split had noColor");
}

const detail::Nesting& StreamComm::nesting() const {
  return *gpu_.worker_->guarded("cartesian", [&] {
    needRank();
    const detail::DomainMemory& memory = gpu_.worker_->memory();
    const detail::Member* const own = membership_.member;
    const detail::Member member =
        memory.read(own != nullptr ? own : &memory.endpoints()[slot_].world).front();
    if (!detail::isLive(member, membership_.context))
      throw std::runtime_error("the communicator has been released; use no copy of it after that");
    const bool isReordered = memory.read(member.nesting).front().isReordered != 0;
    const std::size_t words = sizeof(detail::Nesting) / sizeof(int) + (isReordered ? 2 * size() : 0);
    return reinterpret_cast<const detail::Nesting*>(
        keep(memory.read(reinterpret_cast<const int*>(member.nesting), words)));
  });
}

void StreamComm::refuseExtents(std::int64_t product) const {
  gpu_.worker_->guarded("cartesian", [&] {
    const detail::DomainMemory& memory = gpu_.worker_->memory();
    if (memory.errorsReturned()) return;
    const std::string text =
        detail::explain({static_cast<detail::u64>(product), static_cast<detail::u64>(size()), 0, 0,
                         detail::Failure::badExtents, Call::cartesian},
                        rank(), true);
    throw std::runtime_error(text.substr(text.find(' ') + 1));  // `guarded` names the call itself
  });
}

void StreamComm::prepare(detail::StreamCall& call) const {
  needRank();
  needAddressable(call.status, true, "status");
  call.membership = membership_;
  call.slot = gpu_.worker_->memory().endpoints() + slot_;
  call.launch = detail::ownLaunchOn(stream_, detail::DefaultStream::legacy);
}

void StreamComm::queueMessages(detail::StreamMessages call) const {
  gpu_.worker_->guarded(detail::nameOf(call.call), [&] {
    for (const detail::StreamSide& side : {call.out, call.in}) needAddressable(side.buffer, side.peer);
    prepare(call);
    gpu_.worker_->gpu().handle->launchCall(
        stream_, call, threadsFor(std::max(call.out.buffer.layout.bytes, call.in.buffer.layout.bytes)));
  });
}

// A slot's blocks wait for one another. So they leave half of its share of the GPU to the program's kernels.
template <class Queued>
void StreamComm::launch(const Queued& call, detail::u64 bytes) const {
  constexpr detail::u64 bytesForBlock = 128 << 10;
  const detail::GpuShare& share = gpu_.worker_->gpu();
  const int slots = gpu_.slotCount();
  const detail::u64 most = share.handle->multiprocessors() / 2 / share.sharers / slots;
  const auto blocks = static_cast<int>(std::min(bytes / bytesForBlock, most));
  share.handle->launchCall(stream_, call, blocks > 1 ? blocks * slots : 1, threadsFor(bytes));
}

void StreamComm::queueCollective(detail::StreamCollective call) const {
  gpu_.worker_->guarded(detail::nameOf(call.call), [&] {
    const bool isRoot = call.root == rank();
    if (isRoot || (call.call != Call::scatter && call.call != Call::scatterV)) needAddressable(call.in);
    if (isRoot || (call.call != Call::reduce && call.call != Call::gather && call.call != Call::gatherV))
      needAddressable(call.out);
    prepare(call);
    launch(call, workOf(call));
  });
}

void StreamComm::queueExchange(detail::StreamExchange call, detail::u64 bytes) const {
  gpu_.worker_->guarded(detail::nameOf(call.call), [&] {
    prepare(call);
    launch(call, bytes);
  });
}

Exchange<StreamComm> StreamComm::exchange(const Message* sends, std::size_t sendCount,
                                          const Message* receives, std::size_t receiveCount) const {
  return gpu_.worker_->guarded("exchange", [&] {
    detail::GpuDevice& device = *gpu_.worker_->gpu().handle;
    device.awaitStream(stream_);  // first, since a stream that is being captured refuses this
    // The kernel refuses a bad array.
    const auto pinned = [&](const Message* messages, std::size_t count, detail::u64& bytes) {
      if (count == 0 || !detail::isBuffer(messages, count)) return Buffer<Message>();
      Buffer<Message> copy(gpu_, count, Transfer::hpin);
      for (std::size_t i = 0; i < count; ++i) {
        const Message& message = copy.host()[i] = messages[i];
        needAddressable(message.buffer, message.peer);
        bytes += message.peer != noRank ? message.buffer.layout.bytes : 0;
      }
      return copy;
    };
    detail::u64 sent = 0, received = 0;
    const Buffer<Message> out = pinned(sends, sendCount, sent), in = pinned(receives, receiveCount, received);
    const Buffer<detail::ExchangeName> made(gpu_, 1, Transfer::hpin);
    const detail::u64 bytes = std::max(sent, received);
    queueExchange(
        {{Call::exchange, nullptr}, {}, {out.device(), in.device(), sendCount, receiveCount}, made.device()},
        bytes);
    device.awaitStream(stream_);
    return Exchange<StreamComm>(*this, *made.fetch(), bytes);
  });
}

Exchange<StreamComm> StreamComm::adopt(const detail::Endpoint* slot, const detail::ExchangeName& name) const {
  return gpu_.worker_->guarded("exchange", [&] {
    const detail::DomainMemory& memory = gpu_.worker_->memory();
    if (slot != memory.endpoints() + slot_)
      throw std::runtime_error("the exchange is not this slot's; pass the Gpu and the slot that made it");
    detail::u64 bytes = 0;
    if (name.error == Error::none)
      if (const detail::ExchangeState state = memory.read(name.state).front(); state.id == name.id)
        for (const detail::ExchangeLink& link : memory.read(state.links, state.linkCount))
          bytes += std::max(link.sentBytes, link.receivedBytes);
    return Exchange<StreamComm>(*this, name, bytes);
  });
}

StreamComm StreamComm::divide(Call call, int locality, int color, int key) const {
  detail::GpuDevice& device = *gpu_.worker_->gpu().handle;
  detail::Membership* const joined = gpu_.worker_->guarded(detail::nameOf(call), [&] {
    device.awaitStream(stream_);  // first, since a stream that is being captured refuses this
    return &gpu_.worker_->joinedBy(slot_);
  });
  queueCollective({{call, nullptr}, 0, {}, {}, {}, locality, color, key, joined});
  gpu_.worker_->guarded(detail::nameOf(call), [&] { device.awaitStream(stream_); });
  StreamComm part = *this;
  part.membership_ = *joined;
  return part;
}

void StreamComm::release() {
  if (*this && membership_.member != nullptr) queueCollective({{Call::release, nullptr}});
  membership_ = {};
}

}  // namespace dcgn
