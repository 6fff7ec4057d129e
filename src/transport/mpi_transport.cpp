#include "transport/mpi_transport.hpp"

#include <sched.h>

#include <algorithm>

#include "transport/host_packets.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t mostSpareBuffers = 64;
/// A batch with no urgent cell waits this many passes of the comm thread for more cells to join it.
constexpr int mostBatchAge = 64;
/// Batches and payloads share a communicator.
constexpr int batchTag = 0, payloadTag = 1;
/// MPI counts in int.
constexpr u64 mostPieceBytes = u64{1} << 30;

std::size_t payloadOf(const Cell& cell) {
  const bool mayCarry = cell.kind == Kind::message || cell.kind == Kind::run || cell.kind == Kind::parcel;
  return mayCarry && (cell.flags & bounced) != 0 ? cell.body[0] : 0;
}

constexpr std::size_t headBytes = offsetof(Cell, body);

/// The unused words of a short message are not sent, which can save MPI a cache line.
std::size_t bodyOf(const Cell& cell) {
  const bool carries = cell.kind == Kind::message && (cell.flags & inlined) != 0;
  return carries ? (cell.inlineLength + sizeof(u64) - 1) / sizeof(u64) * sizeof(u64) : sizeof cell.body;
}

bool isOver(MPI_Request& request, MPI_Status* status = MPI_STATUS_IGNORE) {
  int over = 0;
  checkMpi(MPI_Test(&request, &over, status), "MPI_Test");
  return over != 0;
}

void cancel(MPI_Request& request) {
  checkMpi(MPI_Cancel(&request), "MPI_Cancel");
  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): the request was started elsewhere
  checkMpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
}

/// The deadlock detector's and the state dump's own cells do not count as progress of the job.
bool isTraffic(const Cell& cell) { return cell.kind != Kind::deadlockQuery && cell.kind != Kind::stateQuery; }

}  // namespace

MpiTransport::MpiTransport(const Communicator& world, bool hasRanks)
    : cells_(Communicator::duplicate(world.handle())),
      chunks_(Communicator::duplicate(world.handle())),
      broadcasts_(Communicator::split(world.handle(), hasRanks ? 1 : 0)),
      batches_(world.size()),
      batchesSent_(world.size()) {
  int* bound = nullptr;
  int known = 0;
  checkMpi(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &known),
           "MPI_Comm_get_attr");
  mostTag_ = known != 0 ? *bound : 32767;
  for (std::size_t buffer = 0; buffer < inboundBuffers; ++buffer) {
    inbound_[buffer] = takeBuffer();
    checkMpi(MPI_Recv_init(inbound_[buffer]->data(), batchBytes, MPI_BYTE, MPI_ANY_SOURCE, batchTag,
                           cells_.handle(), &listening_[buffer]),
             "MPI_Recv_init");
  }
  listen();
}

void MpiTransport::listen() {
  for (; receivesStarted_ != batchesReceived_ + inboundBuffers; ++receivesStarted_)
    checkMpi(MPI_Start(&listening_[receivesStarted_ % inboundBuffers]), "MPI_Start");
}

void MpiTransport::post(int process, const Cell& cell, bool urgent) {
  Batch& batch = batches_[process];
  const std::size_t payload = payloadOf(cell);
  if (batch.size == 0) open_.push_back(process);
  if (batch.size + sizeof cell + payload > batchBytes) sendBatch(process);
  if (!batch.bytes) batch.bytes = takeBuffer();
  std::memcpy(batch.bytes->data() + batch.size, &cell, sizeof cell);
  batch.size += headBytes + bodyOf(cell);
  if (payload != 0) Payload::of(cell).copyTo(batch.bytes->data() + batch.size);
  batch.size += payload;
  if (isTraffic(cell)) ++cellsSent_;
  batch.urgent = batch.urgent || urgent;
}

MPI_Request* MpiTransport::track(Pending pending) {
  pending_.push_back(std::move(pending));
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void MpiTransport::sendBatch(int process) {
  Batch& batch = batches_[process];
  const char* const bytes = batch.bytes->data();
  checkMpi(MPI_Isend(bytes, static_cast<int>(batch.size), MPI_BYTE, process, batchTag, cells_.handle(),
                     track({Pending::batch, 0, std::move(batch.bytes)})),
           "MPI_Isend");
  ++batchesSent_[process];
  batch = {};
}

std::unique_ptr<MpiTransport::Buffer> MpiTransport::takeBuffer() {
  // NOLINTNEXTLINE(modernize-make-unique): clearing it would touch pages that a short batch never needs
  if (spare_.empty()) return std::unique_ptr<Buffer>(new Buffer);
  std::unique_ptr<Buffer> buffer = std::move(spare_.back());
  spare_.pop_back();
  return buffer;
}

void MpiTransport::flush() {
  std::size_t kept = 0;
  for (const int process : open_) {
    Batch& batch = batches_[process];
    if (batch.urgent || ++batch.age > mostBatchAge)
      sendBatch(process);
    else
      open_[kept++] = process;
  }
  open_.resize(kept);
}

// MPI fills the buffers in the order in which they were posted, so taking them in turn keeps each
// sender's order.
bool MpiTransport::receive(const Receiver& receiver) {
  MPI_Status status;
  const std::size_t buffer = batchesReceived_ % inboundBuffers;
  listen();  // reposted only now, so that the previous batch's cells were not delayed
  if (!isOver(listening_[buffer], &status)) return false;
  int length = 0;
  checkMpi(MPI_Get_count(&status, MPI_BYTE, &length), "MPI_Get_count");
  const char* at = inbound_[buffer]->data();
  for (const char* end = at + length; at < end;) {
    Cell cell;
    std::memcpy(&cell, at, sizeof cell);  // post left room for a whole one; nobody reads the unused words
    at += headBytes + bodyOf(cell);
    if (isTraffic(cell)) ++cellsReceived_;
    receiver(cell, at, status.MPI_SOURCE);
    at += payloadOf(cell);
  }
  ++batchesReceived_;
  return true;
}

void MpiTransport::sendChunk(int process, int tag, const char* data, u64 bytes, u32 token) {
  checkMpi(MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, process, tag, chunks_.handle(),
                     track({Pending::chunkOut, token, {}})),
           "MPI_Isend");
}

void MpiTransport::receiveChunk(int process, char* data, u64 bytes, u32 token) {
  checkMpi(MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, process, static_cast<int>(token),
                     chunks_.handle(), track({Pending::chunkIn, token, {}})),
           "MPI_Irecv");
}

void MpiTransport::broadcastChunk(int root, char* data, u64 bytes, u32 token) {
  checkMpi(MPI_Ibcast(data, static_cast<int>(bytes), MPI_BYTE, root, broadcasts_.handle(),
                      track({Pending::chunkOut, token, {}})),
           "MPI_Ibcast");
}

void MpiTransport::sendPayload(int process, const char* data, u64 bytes) {
  for (u64 at = 0; at < bytes; at += mostPieceBytes, ++payloadPieces_)
    checkMpi(MPI_Isend(data + at, static_cast<int>(std::min(mostPieceBytes, bytes - at)), MPI_BYTE, process,
                       payloadTag, cells_.handle(), track({Pending::payload, 0, {}})),
             "MPI_Isend");
}

void MpiTransport::receivePayload(int process, char* data, u64 bytes, std::function<void()> onArrival) {
  const auto shared = std::make_shared<std::function<void()>>(std::move(onArrival));
  for (u64 at = 0; at < bytes; at += mostPieceBytes, ++payloadPieces_)
    checkMpi(MPI_Irecv(data + at, static_cast<int>(std::min(mostPieceBytes, bytes - at)), MPI_BYTE, process,
                       payloadTag, cells_.handle(), track({Pending::payload, 0, {}, shared})),
             "MPI_Irecv");
}

void MpiTransport::pollChunks(std::vector<u32>& ended) {
  if (requests_.empty()) return;
  finished_.resize(requests_.size());
  int count = 0;
  checkMpi(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, finished_.data(),
                        MPI_STATUSES_IGNORE),
           "MPI_Testsome");
  if (count <= 0) return;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    if (requests_[i] != MPI_REQUEST_NULL) {
      requests_[kept] = requests_[i];
      std::swap(pending_[kept++], pending_[i]);
    } else if (pending_[i].what == Pending::payload) {
      --payloadPieces_;
      if (const auto onArrival = std::move(pending_[i].onArrival); onArrival.use_count() == 1) (*onArrival)();
    } else if (pending_[i].what != Pending::batch) {
      ended.push_back(pending_[i].token);
    } else if (spare_.size() < mostSpareBuffers) {
      spare_.push_back(std::move(pending_[i].bytes));
    }
  }
  requests_.resize(kept);
  pending_.resize(kept);
}

void MpiTransport::startBarrier() { checkMpi(MPI_Ibarrier(cells_.handle(), &barrier_), "MPI_Ibarrier"); }

bool MpiTransport::barrierDone() { return isOver(barrier_); }

void MpiTransport::close(const Receiver& receiver) {
  std::vector<u32> ignored;
  const auto drainUntil = [&](const auto& condition) {
    while (!condition()) {
      if (!receive(receiver)) sched_yield();
      pollChunks(ignored);
    }
  };
  u64 expected = 0;
  checkMpi(MPI_Ireduce_scatter_block(batchesSent_.data(), &expected, 1, MPI_UINT64_T, MPI_SUM,
                                     cells_.handle(), &barrier_),
           "MPI_Ireduce_scatter_block");
  // A chunk is sent only to a receive that is posted, so every send ends; then receives can be withdrawn.
  drainUntil([&] {
    return barrierDone() && batchesReceived_ == expected &&
           std::all_of(pending_.begin(), pending_.end(),
                       [](const Pending& p) { return p.what == Pending::chunkIn; });
  });
  startBarrier();
  drainUntil([&] { return barrierDone(); });
  for (MPI_Request& request : requests_) cancel(request);
  listen();
  for (MPI_Request& request : listening_) {
    cancel(request);
    checkMpi(MPI_Request_free(&request), "MPI_Request_free");
  }
}

}  // namespace dcgn::detail
