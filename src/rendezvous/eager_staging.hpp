#pragma once

#include "transport/domain_channel.hpp"
#include "transport/host_packets.hpp"

namespace dcgn::detail {

/// Eager staging at the receiver: copies a payload to memory that the receiver can read before the envelope
/// is delivered, which saves a rendezvous after the match. The sender keeps the payload until the match, so
/// if there is no room the rendezvous still works.
class EagerStaging {
 public:
  explicit EagerStaging(BlockPool& staging) : staging_(staging) {}

  /// A bounce buffer is one of this process's.
  void offer(DomainChannel& to, Cell& envelope, Payload payload, CopyCostModel::Source source);
  /// The receiver has read the block.
  void release(DomainChannel& at, char* block);

 private:
  bool landsInPackets(DomainChannel& to, Cell& envelope, const Payload& payload);

  BlockPool& staging_;
  std::size_t stagedBytes_ = 0;
  u32 epoch_ = 0;
};

}  // namespace dcgn::detail
