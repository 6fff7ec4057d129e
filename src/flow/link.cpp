#include "link.hpp"

#include <cstdio>

#include "firing.hpp"
#include "refuse.hpp"

namespace dcgn::flow::detail {
namespace {

using Kind = Header::Kind;

}  // namespace

Outgoing Link::message(Kind kind) const {
  return {channel_->remote->rank, {kind, sends(), 0, channel_->remote->number}};
}

void Link::bind(std::shared_ptr<Channel> channel, std::vector<Outgoing>& outbox) {
  channel_ = std::move(channel);
  layout_ = channel_->layout();
  Outgoing& open = outbox.emplace_back(message(Kind::open));
  open.text = layout_->describe();
  open.header.value = layout_->stride();
}

std::optional<Entry> Link::hear(Arrival& arrival, Store& store) {
  const Header& header = arrival.header;
  if (header.kind == Kind::block) {
    BlockPtr block = store.make(*layout_, header.bytes / layout_->stride());
    arrival.receive(store.onHost(*block));
    store.bytesReceived += header.bytes;
    return Entry{std::move(block), header.nice};
  }
  std::string text(header.bytes, ' ');
  arrival.receive(text.data());
  switch (header.kind) {
    case Kind::open:
      theirLayout_ = std::move(text);
      theirStride_ = header.value;
      break;
    case Kind::credit: credits_ += header.value; break;
    case Kind::failure:
      return Entry{store.makeFailed(*layout_, fmt::format("on rank {}, {}", header.from, text)), header.nice};
    default: theirLastWord_ = header.kind;
  }
  return std::nullopt;
}

void Link::deliver(Entry entry) {
  if (channel_ && !channel_->graph.stopped) submit(*channel_, std::move(entry.block), entry.nice);
}

std::string Link::otherEnd() const {
  return fmt::format("the other end of channel {} of {}, on rank {},", channel_->remote->number,
                     channel_->inner().describe(), channel_->remote->rank);
}

void Link::reportStall() const {
  if (!awaitsOtherEnd()) return;
  fmt::print(
      stderr,
      "dcgn::flow: in graph '{}', {} has not run within {:g} s. Its process may be late, or may have "
      "finished without it; check the Remote at both ends, or limit the wait with Options::connectTimeout\n",
      channel_->graph.name, otherEnd(), channel_->graph.core->options.stall.count());
}

void Link::timeOut() {
  if (!awaitsOtherEnd()) return;
  stop(channel_->graph,
       fmt::format(
           "{} did not run within {:g} s; check the Remote at both ends, or raise Options::connectTimeout",
           otherEnd(), channel_->graph.core->options.connectTimeout.count()));
}

/// Why the graph cannot go on, if it cannot.
std::string Link::obstacle(bool peerGone) const {
  if (theirLayout_ && !matched_)
    return fmt::format("{} has {}, and this end {}{}; give them the same template", otherEnd(), *theirLayout_,
                       layout_->describe(), bothSizes(theirStride_, layout_->stride()));
  if (!theirLayout_ && peerGone) return otherEnd() + " never ran, and that engine has been destroyed";
  if (sends() && theirLastWord_ == Kind::cut && !channel_->queue.empty())
    return otherEnd() + " has been terminated";
  return {};
}

bool Link::advance(bool peerGone, std::vector<Outgoing>& outbox) {
  if (!channel_) return false;
  matched_ = matched_ || (theirStride_ == layout_->stride() && theirLayout_ == layout_->describe());
  if (const std::string reason = obstacle(peerGone); !reason.empty()) stop(channel_->graph, reason);
  if (channel_->graph.stopped) {
    // A consumer that had ended before its graph was stopped has cut nothing short.
    letGo(!sends() && channel_->abandoned ? Kind::end : Kind::cut, outbox);
  } else if (matched_) {
    if (sends()) return advanceSender(outbox);
    advanceReceiver(outbox);
  }
  return false;
}

bool Link::advanceSender(std::vector<Outgoing>& outbox) {
  Channel& channel = *channel_;
  if (theirLastWord_ == Kind::end) abandon(channel);
  const std::size_t before = outbox.size();
  for (; credits_ > 0 && channel.hasFinishedBlock(); --credits_) {
    Entry entry = take(channel);
    Outgoing& outgoing = outbox.emplace_back(message(Kind::block));
    outgoing.header.nice = static_cast<std::int16_t>(entry.nice);
    outgoing.block = std::move(entry.block);
  }
  if (!channel.drained() && !channel.abandoned) return false;
  // The end waits for the next pass, so that Graph::wait returns only once the last block has been sent.
  if (outbox.size() > before) return true;
  countFinished(channel.graph);
  letGo(Kind::end, outbox);
  return false;
}

void Link::advanceReceiver(std::vector<Outgoing>& outbox) {
  Channel& channel = *channel_;
  if (theirLastWord_ == Kind::cut) {
    const std::string reason =
        fmt::format("the graph on rank {} that feeds {} was terminated before the end of its input",
                    channel.remote->rank, channel.to.describe());
    deliver({channel.graph.core->store->makeFailed(*layout_, reason)});
  }
  if (theirLastWord_) close(channel);
  if (channel.closed || channel.abandoned) return letGo(Kind::end, outbox);
  if (const std::uint64_t due = channel.taken + channel.capacity - credits_; due > 0) {
    outbox.emplace_back(message(Kind::credit)).header.value = due;
    credits_ += due;
  }
}

void Link::letGo(Kind lastWord, std::vector<Outgoing>& outbox) {
  outbox.push_back(message(lastWord));
  channel_.reset();
}

}  // namespace dcgn::flow::detail
