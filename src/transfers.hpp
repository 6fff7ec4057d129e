// Moves the payloads that their receivers cannot read for themselves, as pipelines of chunks.
//
// The receiving process drives a transfer. It finds room for a chunk and posts the MPI receive
// before it asks for the bytes, so a chunk that is being sent never waits for memory.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "block_pool.hpp"
#include "switchboard.hpp"

namespace dcgn::detail {

class Transfers {
 public:
  Transfers(Switchboard& switchboard, BlockPool& staging) : switchboard_(switchboard), staging_(staging) {}

  /// A rank of this process has matched a message.
  void fetch(const Cell& cell);
  /// Another process asks for a chunk.
  void serve(const Cell& cell, int process);
  /// A rank has made the copy that it was asked for.
  void copied(u32 token) { ended_.push_back(token); }
  /// Returns whether any chunk moved on.
  bool poll();
  /// Whether copy engines or MPI are at work on a chunk, so that polling is worth a core.
  bool busy() const { return chunks_.size() - freeChunks_.size() > withRanks_; }

 private:
  /// Who copies between a user's buffer and host memory. The comm thread copies `managed` memory, which
  /// MPI is not given in place: it cannot pin those pages. `mapped` is the rank, by way of a mapped block.
  enum class Mover { remote, host, pinned, managed, engine, rank, mapped };

  struct Side {
    Mover mover;
    int rank, device;
    char* address;
  };

  struct Delivery {
    Cell fetch;
    Side from, to;
    bool unattended;
    u64 started = 0, finished = 0;
    int chunks = 0;
  };

  struct Chunk {
    std::shared_ptr<Delivery> transfer;  ///< null for a chunk that is being served
    u64 offset = 0, bytes = 0;
    char* stage = nullptr;  ///< in host memory, between the two halves of the chunk's way
    bool ownsStage = false;
    bool filled = false, withRank = false;
    u64* budget = nullptr;  ///< the one that it counts against
    int process = 0, tag = 0;
    MappedBlocks* blocks = nullptr;  ///< the owner of `block`, while a rank is copying
    char* block = nullptr;
  };

  struct Order {
    Side from;
    u64 bytes;
    int process, tag;
  };

  Side sideOf(int rank, u32 request, char* address, bool isPrivate, bool receives);
  u32 newChunk(Chunk chunk);
  void pump(const std::shared_ptr<Delivery>& transfer);
  void startChunks(const std::shared_ptr<Delivery>& transfer);
  void startInbound(const std::shared_ptr<Delivery>& transfer, u64 bytes);
  bool hasBudget() const;
  void startOutbound(const Order& order);
  void move(const Side& side, char* to, const char* from, bool toSide, u32 token);
  void askRank(const Side& side, char* to, const char* from, bool toSide, u32 token);
  void advance(u32 token);
  void complete(int rank, u32 request, u8 flags);

  Switchboard& switchboard_;
  BlockPool& staging_;
  std::unique_ptr<Copier> copier_;
  std::deque<Chunk> chunks_;
  std::vector<u32> freeChunks_, ended_, advancing_;
  std::size_t withRanks_ = 0;
  u64 inboundBytes_ = 0, outboundBytes_ = 0;
  std::deque<std::shared_ptr<Delivery>> waiting_;
  std::deque<Order> orders_;
};

}  // namespace dcgn::detail
