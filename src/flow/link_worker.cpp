// The thread that serves all channels between this engine and others.
#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <map>

#include "link.hpp"
#include "mailbox.hpp"
#include "workers.hpp"

namespace dcgn::flow::detail {
namespace {

using Kind = Header::Kind;

struct Peer {
  Time lastBound{};  ///< when the latest channel to or from it began to run
  std::vector<Outgoing> queue;
  bool greeted = false, heard = false;
  bool saidBye = false, gone = false;  ///< nothing more goes to it; nothing more comes from it
  bool owedAnEnd = false;              ///< a channel from it has come to its regular end here
  bool reported = false;               ///< that the engine's own end waits for it
};

/// Links with the times at which they were bound, the oldest first.
using BoundLinks = std::deque<std::pair<Time, Link*>>;

/// Takes out the links that were bound more than `age` ago, and does the step on each.
template <class Step>
void expire(BoundLinks& links, Seconds age, Step step) {
  for (; !links.empty() && Clock::now() > links.front().first + age; links.pop_front())
    std::invoke(step, *links.front().second);
}

class LinkWorker {
 public:
  explicit LinkWorker(Core& core) : core_(core), mailbox_(*core.runtime, core.address.rank()) {}

  void serve() {
    Time lastWork = Clock::now();
    for (bool last = false; !last;) {
      bool worked = listen();
      Lock lock = acquire(core_.mutex);
      advance();
      last = core_.stopping && sayBye();
      worked = worked || !outbox_.empty() || !core_.changedRemotes.empty();
      if (worked) lastWork = Clock::now();
      if (!worked && !last)
        core_.linkWork.wait(lock, napAfter(Clock::now() - lastWork), [&] { return listen(); });
      lock.unlock();
      flush(last);
      mailbox_.releaseSent();
    }
  }

 private:
  /// Only ranks that a channel names are heard, so what is meant for a later engine stays for it.
  bool listen() {
    bool any = false;
    mailbox_.collect();
    for (auto& [rank, peer] : peers_) {
      while (std::optional<Arrival> arrival = peer.gone ? std::nullopt : mailbox_.next(rank)) {
        any = true;
        hear(peer, *arrival);
      }
    }
    return any;
  }

  void hear(Peer& peer, Arrival& arrival) {
    const Header& header = arrival.header;
    peer.heard = header.kind != Kind::retract;
    if (header.kind == Kind::hello || header.kind == Kind::retract) return;
    if (header.kind == Kind::bye) {
      peer.gone = true;
      outbox_.push_back({header.from, {Kind::bye}});
      auto link = links_.lower_bound({header.from, std::numeric_limits<int>::min(), false});
      for (; link != links_.end() && std::get<0>(link->first) == header.from; ++link)
        due_.insert(link->first);
      return;
    }
    const LinkKey key{header.from, header.number, !header.fromSender};
    Link& link = links_[key];
    if (std::optional<Entry> entry = link.hear(arrival, *core_.store))
      arrived_.emplace_back(&link, std::move(*entry));
    due_.insert(key);
  }

  /// It visits only the links for which something has changed, since an engine may have thousands.
  void advance() {
    for (const std::shared_ptr<Channel>& channel : std::exchange(core_.newRemotes, {})) bind(channel);
    for (auto& [link, entry] : std::exchange(arrived_, {})) link->deliver(std::move(entry));
    expire(toReport_, core_.options.stall, &Link::reportStall);
    expire(toTimeOut_, core_.options.connectTimeout, &Link::timeOut);
    due_.merge(std::exchange(core_.changedRemotes, {}));
    for (const LinkKey& key : std::exchange(due_, {})) {
      if (links_.at(key).advance(peers_.at(std::get<0>(key)).gone, outbox_)) due_.insert(key);
    }
    for (const Outgoing& outgoing : outbox_) {
      if (outgoing.header.kind == Kind::end) peers_.at(outgoing.rank).owedAnEnd = true;
    }
  }

  void bind(const std::shared_ptr<Channel>& channel) {
    const Time now = peers_[channel->remote->rank].lastBound = Clock::now();
    Link& link = links_[channel->linkKey()];
    link.bind(channel, outbox_);
    due_.insert(channel->linkKey());
    if (core_.options.stall > Seconds{}) toReport_.emplace_back(now, &link);
    toTimeOut_.emplace_back(now, &link);
  }

  /// Whether all have answered, or have been given up. One that has spoken will answer, or will retract.
  bool sayBye() {
    bool all = true;
    for (auto& [rank, peer] : peers_) {
      if (!peer.saidBye) outbox_.push_back({rank, {Kind::bye}});
      if (!peer.gone && (peer.heard || waitsForSilent(rank, peer))) all = false;
    }
    return all;
  }

  /// A late peer needs to hear how its channels ended. But a program that has given up on a peer must be able
  /// to finish, so without a connectTimeout only a regular end is worth waiting for ever.
  bool waitsForSilent(int rank, Peer& peer) {
    const Options& options = core_.options;
    const bool reports = options.stall > Seconds{};
    Seconds patience = options.connectTimeout;
    if (std::isinf(patience.count()) && !peer.owedAnEnd) patience = reports ? options.stall : Options{}.stall;
    const Seconds waited = Clock::now() - peer.lastBound;
    const bool waits = waited <= patience;
    if (reports && waited > options.stall && !std::exchange(peer.reported, true)) {
      fmt::print(
          stderr,
          "dcgn::flow: an engine that is being destroyed has heard nothing from rank {} in {:g} s, and {}\n",
          rank, options.stall.count(), waits ? "waits to tell it that its channels have ended" : "gives up");
    }
    return waits;
  }

  /// A send cannot be withdrawn, and only a few complete without a receiver. So a peer that may never listen
  /// gets just a hello and its retraction.
  void flush(bool last) {
    for (Outgoing& outgoing : std::exchange(outbox_, {})) {
      Peer& peer = peers_.at(outgoing.rank);
      if (peer.saidBye) continue;
      peer.saidBye = outgoing.header.kind == Kind::bye;
      peer.queue.push_back(std::move(outgoing));
    }
    for (auto& [rank, peer] : peers_) {
      if (!std::exchange(peer.greeted, true)) mailbox_.send(rank, {Kind::hello}, nullptr);
      if (!peer.heard && !last) continue;
      for (Outgoing& outgoing : std::exchange(peer.queue, {})) {
        const bool bye = outgoing.header.kind == Kind::bye;
        if (bye && !peer.heard) outgoing.header.kind = Kind::retract;
        if ((peer.heard && !peer.gone) || bye) send(outgoing);
      }
    }
  }

  void send(Outgoing& outgoing) {
    Header& header = outgoing.header;
    if (const BlockPtr& block = outgoing.block) {
      if (const void* const elements = elementsOf(outgoing)) {
        header.bytes = block->bytes();
        core_.store->bytesSent += header.bytes;
        return mailbox_.send(outgoing.rank, header, {block, elements});
      }
      header.kind = Kind::failure;
    }
    const auto text = std::make_shared<std::string>(std::move(outgoing.text));
    header.bytes = text->size();
    mailbox_.send(outgoing.rank, header, {text, text->data()});
  }

  /// Null, with the reason in the text, if the block has none.
  const void* elementsOf(Outgoing& outgoing) const {
    try {
      if (!outgoing.block->failure) return core_.store->onHost(*outgoing.block);
      outgoing.text = outgoing.block->failure->message;
    } catch (const std::exception& error) {
      outgoing.text = error.what();
    }
    return nullptr;
  }

  Core& core_;
  Mailbox mailbox_;
  std::map<int, Peer> peers_;
  std::map<LinkKey, Link> links_;
  std::set<LinkKey> due_;  // to be advanced
  BoundLinks toReport_, toTimeOut_;
  std::vector<std::pair<Link*, Entry>> arrived_;  // in one order for all links, which sticky ports rely on
  std::vector<Outgoing> outbox_;
};

}  // namespace

void serveLinks(Core& core) {
  Lock lock = acquire(core.mutex);
  while (core.newRemotes.empty() && !core.stopping) core.linkWork.wait(lock);
  if (core.newRemotes.empty()) return;
  lock.unlock();
  LinkWorker(core).serve();
}

}  // namespace dcgn::flow::detail
