// The relay's MPI traffic: batches of cells, and chunks of payload. Nothing here waits.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "bootstrap/mpi_session.hpp"
#include "dcgn/detail/platform/cell.hpp"

namespace dcgn::detail {

class MpiTransport {
 public:
  /// Gets a cell, the payload that came with it if it is a bounced message, run or parcel, and the sending
  /// process.
  using Receiver = std::function<void(const Cell&, const char*, int)>;

  /// Of one cell. The largest bounce buffer has this size.
  static constexpr std::size_t mostPayloadBytes = 64 << 10;

  /// All processes construct theirs together.
  MpiTransport(const Communicator& world, bool hasRanks);

  /// Cells to one process arrive in order. A cell that is not urgent waits briefly to be batched with others.
  void post(int process, const Cell& cell, bool urgent = true);
  /// Sends what has been posted, one MPI message per process.
  void flush();
  bool receive(const Receiver& receiver);
  /// Counts for the deadlock detector. They leave out its own cells and the state dump's.
  u64 cellsSent() const { return cellsSent_; }
  u64 cellsReceived() const { return cellsReceived_; }

  /// A chunk's token is reported by pollChunks when its buffer is done with. The receiver's token is
  /// the MPI tag, so it must not pass mostTag.
  void sendChunk(int process, int tag, const char* data, u64 bytes, u32 token);
  void receiveChunk(int process, char* data, u64 bytes, u32 token);
  /// All processes that have ranks make these calls in the same order, and `root` counts only those.
  void broadcastChunk(int root, char* data, u64 bytes, u32 token);
  /// A payload of any length that a cell has announced. The receiver takes them in the order of those cells,
  /// and pollChunks calls `onArrival`.
  void sendPayload(int process, const char* data, u64 bytes);
  void receivePayload(int process, char* data, u64 bytes, std::function<void()> onArrival);
  bool movesPayloads() const { return payloadPieces_ != 0; }
  u32 mostTag() const { return mostTag_; }
  void pollChunks(std::vector<u32>& ended);

  /// Starts a barrier of all processes; barrierDone tests it.
  void startBarrier();
  bool barrierDone();
  /// Receives the cells that are still in flight, and cancels the open receives. Call it after the barrier,
  /// when no process posts any more.
  void close(const Receiver& receiver);

 private:
  static constexpr std::size_t batchBytes = mostPayloadBytes + (8 << 10);
  using Buffer = std::array<char, batchBytes>;

  /// Only a process with cells to send or in flight has a buffer.
  struct Batch {
    std::unique_ptr<Buffer> bytes;
    std::size_t size = 0;
    bool urgent = false;
    int age = 0;
  };
  /// What an MPI request is for.
  struct Pending {
    enum { batch, chunkOut, chunkIn, payload } what;
    u32 token;
    std::unique_ptr<Buffer> bytes;
    std::shared_ptr<std::function<void()>> onArrival = nullptr;  ///< shared by a payload's pieces
  };
  static constexpr std::size_t inboundBuffers = 8;

  void sendBatch(int process);
  std::unique_ptr<Buffer> takeBuffer();
  MPI_Request* track(Pending pending);
  /// Starts the receive of each buffer that has been read.
  void listen();

  Communicator cells_, chunks_, broadcasts_;
  std::size_t payloadPieces_ = 0;
  u32 mostTag_ = 0;
  std::vector<Batch> batches_;
  std::vector<int> open_;  ///< processes whose batch is not empty
  std::vector<std::unique_ptr<Buffer>> spare_;
  std::vector<u64> batchesSent_;
  u64 receivesStarted_ = 0, batchesReceived_ = 0, cellsSent_ = 0, cellsReceived_ = 0;
  std::array<std::unique_ptr<Buffer>, inboundBuffers> inbound_;
  std::array<MPI_Request, inboundBuffers> listening_{};
  std::vector<MPI_Request> requests_;
  std::vector<Pending> pending_;
  std::vector<int> finished_;
  MPI_Request barrier_ = MPI_REQUEST_NULL;
};

}  // namespace dcgn::detail
