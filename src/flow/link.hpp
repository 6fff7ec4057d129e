// This engine's end of one channel between engines.
//
// Both ends send `open`. A receiver that finds the templates equal grants a credit for each free place in its
// channel, and the sender spends one on each block. So what arrives always has room, and a slow consumer
// holds up its producer and nobody else. Each end's last word is `end` or `cut`.
#pragma once

#include <optional>
#include <vector>

#include "model.hpp"
#include "post_office.hpp"

namespace dcgn::flow::detail {

/// A message that is yet to be sent, with a block or a text.
struct Outgoing {
  int rank;
  Header header;
  BlockPtr block{};
  std::string text{};
};

/// It belongs to the links' thread. The other end may speak before this one is bound, and after it has let
/// go.
class Link {
 public:
  /// Receives the payload and notes what the message says. Returns the block or failure that it brought.
  std::optional<Entry> hear(Arrival& arrival, Store& store);

  // The rest need the core's lock.
  void bind(std::shared_ptr<Channel> channel, std::vector<Outgoing>& outbox);
  /// Puts what `hear` returned in the channel.
  void deliver(Entry entry);
  /// Moves what it can between the channel and the other end. True if it must be called again once the outbox
  /// has been sent.
  bool advance(bool peerGone, std::vector<Outgoing>& outbox);
  /// These two do nothing once the other end has run.
  void reportStall() const;
  void timeOut();

 private:
  bool sends() const { return channel_->to.task == nullptr; }
  bool awaitsOtherEnd() const { return channel_ && !theirLayout_; }
  Outgoing message(Header::Kind kind) const;
  std::string otherEnd() const;
  std::string obstacle(bool peerGone) const;
  bool advanceSender(std::vector<Outgoing>& outbox);
  void advanceReceiver(std::vector<Outgoing>& outbox);
  void letGo(Header::Kind lastWord, std::vector<Outgoing>& outbox);

  std::shared_ptr<Channel> channel_;
  std::optional<Template> layout_;
  std::optional<std::string> theirLayout_;
  std::size_t theirStride_ = 0;
  bool matched_ = false;
  std::optional<Header::Kind> theirLastWord_;
  std::uint64_t credits_ = 0;  // a sender's unspent ones; all that a receiver has granted
};

}  // namespace dcgn::flow::detail
