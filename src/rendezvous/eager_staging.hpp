#pragma once

#include "transport/domain_channel.hpp"

namespace dcgn::detail {

/// Eager staging at the receiver: copies a payload to memory that the receiver can read before the envelope
/// is delivered, which saves a rendezvous after the match. The sender keeps the payload until the match, so
/// if there is no room the rendezvous still works.
class EagerStaging {
 public:
  explicit EagerStaging(BlockPool& staging) : staging_(staging) {}

  /// `payload` is in host memory. A bounce buffer is one of this process's.
  void offer(DomainChannel& to, Cell& envelope, const char* payload, CopyCostModel::Source source) {
    const std::size_t bytes = envelope.body[0];
    const bool mayStore = bytes <= mostStoredBytes && to.stores(bytes, source);
    if (char* block = mayStore ? to.barPool()->take(bytes) : nullptr) {
      to.barPool()->write(block, payload, bytes);
      return markStaged(envelope, block);
    }
    if (!to.memory().methods().bouncesDown || (envelope.flags & bounced) == 0) return;
    if (source == CopyCostModel::Source::bounce) {
      envelope.flags |= reachable;
    } else if (stagedBytes_ < mostStagedBytes) {
      stagedBytes_ += BlockPool::blockSize(bytes);
      markStaged(envelope, static_cast<char*>(std::memcpy(staging_.take(bytes), payload, bytes)));
      flushStores();
    }
  }

  /// The receiver has read the block.
  void release(DomainChannel& at, char* block) {
    if (at.barPool() != nullptr && at.barPool()->holds(block))
      at.barPool()->give(block);
    else
      stagedBytes_ -= staging_.give(block);
  }

 private:
  static constexpr std::size_t mostStagedBytes = std::size_t{4} << 20;
  /// The comm thread does nothing else while it stores. Larger payloads go in chunks, which the slot can copy
  /// meanwhile.
  static constexpr std::size_t mostStoredBytes = std::size_t{1} << 20;

  static void markStaged(Cell& envelope, const char* block) {
    envelope.body[1] = toWord(block);
    envelope.flags |= reachable | landed;
  }

  BlockPool& staging_;
  std::size_t stagedBytes_ = 0;
};

}  // namespace dcgn::detail
