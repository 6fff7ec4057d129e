// Matching, against a plain model of MPI's rule.
#include <algorithm>
#include <list>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "bare_domain.hpp"
#include "catch.hpp"

namespace dcgn::detail {
namespace {

struct Message {
  Key key;
  std::vector<char> data;
  Request request;  ///< null once the sender has seen it complete
};

struct Receive {
  Key key;
  std::vector<char> buffer;
  Request request;
  Message* message;  ///< that the model gives it
};

/// A message goes to the oldest receive that it fits, and a receive takes the oldest message. The pairs are
/// the same however late the engine reads its rings.
class PlainMatching {
 public:
  void arrive(Message& message) {
    const auto oldest = std::find_if(posted_.begin(), posted_.end(),
                                     [&](const Receive* each) { return fits(message.key, each->key); });
    if (oldest == posted_.end()) return unexpected_.push_back(&message);
    (*oldest)->message = &message;
    posted_.erase(oldest);
  }

  void post(Receive& receive) {
    receive.message = probe(receive.key);
    if (receive.message == nullptr) return posted_.push_back(&receive);
    unexpected_.remove(receive.message);
  }

  Message* probe(const Key& key) const {
    const auto oldest = std::find_if(unexpected_.begin(), unexpected_.end(),
                                     [&](const Message* each) { return fits(each->key, key); });
    return oldest == unexpected_.end() ? nullptr : *oldest;
  }

  void cancel(Receive& receive) { posted_.remove(&receive); }
  const std::list<Message*>& unexpected() const { return unexpected_; }

 private:
  static bool fits(const Key& message, const Key& receive) {
    return message.context == receive.context &&
           (receive.source == anySource || receive.source == message.source) &&
           (receive.tag == anyTag || receive.tag == message.tag);
  }

  std::list<Receive*> posted_;
  std::list<Message*> unexpected_;
};

/// What the traffic has reached, so that a test cannot pass by missing it.
struct Reached {
  bool fullWindow = false, windowBesideQueues = false, takenAhead = false, overflow = false;
};

/// Random calls of rank 0, and random messages to it from two neighbours and two ranks of another domain.
/// MPI leaves open which ring a receive from anySource reads first, so those have communicators on one ring.
template <class Group>
class Traffic {
 public:
  Traffic(u32 seed, Reached& reached)
      : random_(seed), domain_(planFor(seed)), self_(domain_[0]), reached_(reached), hasFar_(seed % 2 != 0) {}

  /// Receives run ahead of messages by up to `mostReceives`, and messages ahead by up to `mostMessages`.
  void play(u32 calls, u32 mostReceives, u32 mostMessages) {
    tags_ = 1 + below(6);
    wildcardOdds_ = below(2) == 0 ? 3 : 1000;
    for (u32 call = 0; call < calls; ++call) {
      const u32 choice = below(16), burst = below(8) == 0 ? 200 : 1 + below(4);
      if (choice < 4) {
        for (u32 i = 0; i < burst && model_.unexpected().size() < mostMessages; ++i) send(randomKey());
      } else if (choice < 7) {
        for (u32 i = 0; i < burst && receives_.size() < mostReceives; ++i) post(blurred(randomKey()));
      } else if (choice < 9) {
        sendForSome(burst);
      } else if (choice < 11) {
        receiveUnexpected();
      } else if (!receives_.empty()) {
        choice < 14 ? waitForAll() : completeOne();
      }
      note();
    }
  }

  /// Completes everything, after which the rank and its senders must have all that they started with.
  void end() {
    while (!receives_.empty())
      receives_.front().message != nullptr ? waitForAll() : cancel(receives_.begin());
    while (!model_.unexpected().empty()) receiveUnexpected();
    REQUIRE((self_.window | self_.queuedCount | self_.queuedWildcards | self_.unexpectedTags) == 0);
    REQUIRE(self_.inboxHead == Ticket{self_.inbox->headAndTail}.number());
    for (int rank = 0; rank < firstFar; ++rank) {
      const Endpoint& each = domain_[rank];
      REQUIRE(each.freeInWindow == userRecordsInWindow(each.domain.mostRequests));
      REQUIRE(each.credits + each.inbox->creditsReturned - each.nearCreditsSeen == eagerCredits);
      REQUIRE(each.bounces[1].taken == each.inbox->bouncesReturned);
    }
  }

 private:
  using Rank = BareCalls<Group>;
  using Open = std::list<Receive>::iterator;
  static constexpr int firstFar = 3;
  static constexpr u64 nearContext = 0, mixedContext = 2, farContext = 4;

  static BarePlan planFor(u32 seed) {
    BarePlan plan;
    plan.ranks = firstFar;
    plan.farRanks = seed % 2 != 0 ? 2 : 0;
    plan.requests = 1000;
    plan.buckets = seed % 3 == 0 ? 2 : 32;
    plan.packets = seed % 5 != 0;
    return plan;
  }

  u32 below(std::size_t count) { return static_cast<u32>(random_() % count); }

  int sourceOn(u64 context) {
    const bool far = hasFar_ && (context == farContext || (context == mixedContext && below(2) == 0));
    return (far ? firstFar : 1) + static_cast<int>(below(2));
  }

  Key randomKey() {
    const u64 context = 2 * below(3);
    return {context, sourceOn(context), static_cast<int>(below(tags_))};
  }

  Key blurred(Key key) {
    if (below(wildcardOdds_) == 0 && !(hasFar_ && key.context == mixedContext)) key.source = anySource;
    if (below(wildcardOdds_) == 0) key.tag = anyTag;
    return key;
  }

  /// For the envelope, a chunk, a group of chunks, or the receiver's own copy.
  u32 randomLength() {
    constexpr u32 most[] = {inlineBytes, inlineBytes, BareDomain::chunkBytes, 2 * BareDomain::groupBytes};
    return below(most[below(4)] + 1);
  }

  void send(const Key& key) {
    const bool far = key.source >= firstFar;
    if (far && !domain_.hasRoomDown(0)) return;
    Message& message = messages_.emplace_back(
        Message{key, randomBytes(random_, far ? below(inlineBytes + 1) : randomLength()), {}});
    model_.arrive(message);
    if (far) return domain_.postDown(0, envelopeFromFar(message));
    const Call call = below(8) == 0 ? Call::issend : Call::isend;
    message.request = Rank::isend(domain_[key.source], {key.context, 0, key.tag}, message.data, call);
    if (call == Call::issend) REQUIRE_FALSE(Rank::test(domain_[key.source], message.request));
  }

  Cell envelopeFromFar(const Message& message) {
    Cell cell = makeCell(Kind::message, message.key.source, 0);
    cell.flags = inlined | onCredit;
    cell.request = below(2);
    cell.inlineLength = static_cast<u8>(message.data.size());
    cell.tag = message.key.tag;
    cell.origin = message.key.source;
    cell.context = message.key.context;
    std::copy(message.data.begin(), message.data.end(), reinterpret_cast<char*>(cell.body));
    return cell;
  }

  /// Answers posted receives, in no order.
  void sendForSome(u32 count) {
    for (u32 i = 0; i < std::min(count, 8U) && !receives_.empty(); ++i) {
      const Receive& receive = *anyOpen();
      if (receive.message != nullptr) continue;
      const Key& key = receive.key;
      send({key.context, key.source == anySource ? sourceOn(key.context) : key.source, std::max(key.tag, 0)});
    }
  }

  Open anyOpen() { return std::next(receives_.begin(), below(receives_.size())); }

  Receive receiveFor(const Key& key) {
    return {key,
            std::vector<char>(below(16) == 0 ? randomLength() : 2 * BareDomain::groupBytes, 'g'),
            {},
            nullptr};
  }

  void post(const Key& key) {
    Receive& receive = receives_.emplace_back(receiveFor(key));
    model_.post(receive);
    receive.request = Rank::irecv(self_, key, receive.buffer);
  }

  /// A probe or a blocking receive, for a message that no posted receive takes.
  void receiveUnexpected() {
    const auto& unexpected = model_.unexpected();
    if (unexpected.empty()) return;
    Receive receive = receiveFor(blurred((*std::next(unexpected.begin(), below(unexpected.size())))->key));
    if (below(8) == 0) {
      const Message& expected = *model_.probe(receive.key);
      CommStatus status;
      Rank::probe(self_, Call::probe, Rank::sideOf(self_, receive.key, {}), &status);
      REQUIRE(status.source == expected.key.source);
      REQUIRE(status.tag == expected.key.tag);
      REQUIRE(status.bytes == expected.data.size());
    }
    model_.post(receive);
    judge(receive, Rank::recv(self_, receive.key, receive.buffer));
  }

  void waitForAll() {
    std::vector<Open> chosen;
    for (auto each = receives_.begin(); each != receives_.end(); ++each)
      if (each->message != nullptr) chosen.push_back(each);
    std::shuffle(chosen.begin(), chosen.end(), random_);
    chosen.resize(std::min<std::size_t>(chosen.size(), 1 + below(requestsPerWait + 4)));
    std::vector<Request> requests(chosen.size());
    std::vector<CommStatus> statuses(chosen.size());
    for (std::size_t i = 0; i < chosen.size(); ++i) requests[i] = chosen[i]->request;
    Rank::finishAll(self_, Call::waitAll, requests.data(), requests.size(), statuses.data());
    for (std::size_t i = 0; i < chosen.size(); ++i) retire(chosen[i], statuses[i]);
  }

  void completeOne() {
    const auto one = anyOpen(), other = anyOpen();
    if (one->message == nullptr) {
      if (below(2) == 0) return cancel(one);
      REQUIRE_FALSE(Rank::test(self_, one->request));
    } else if (one == other || below(4) != 0) {
      retire(one, Rank::wait(self_, one->request));
    } else {
      Request requests[] = {other->request, one->request};
      CommStatus status;
      int index = -1;
      REQUIRE(Rank::finishAny(self_, Call::waitAny, requests, 2, index, &status));
      retire(index == 0 ? other : one, status);
    }
  }

  /// The receive has no message in the model, so it can take none from a younger one either.
  void cancel(Open receive) {
    REQUIRE(Rank::cancel(self_, &receive->request));
    model_.cancel(*receive);
    receives_.erase(receive);
  }

  void retire(Open receive, const CommStatus& status) {
    judge(*receive, status);
    receives_.erase(receive);
  }

  void judge(const Receive& receive, const CommStatus& status) {
    REQUIRE(receive.message != nullptr);
    const Message& message = *receive.message;
    const std::size_t bytes = std::min(message.data.size(), receive.buffer.size());
    std::vector<char> expected(receive.buffer.size(), 'g');
    std::copy_n(message.data.begin(), bytes, expected.begin());
    REQUIRE(status.source == message.key.source);
    REQUIRE(status.tag == message.key.tag);
    REQUIRE(status.bytes == bytes);
    REQUIRE(status.error == (bytes < message.data.size() ? Error::truncated : Error::none));
    REQUIRE((receive.buffer == expected));
    if (message.request) REQUIRE(Rank::test(domain_[message.key.source], message.request));
  }

  void note() {
    const Ticket next{self_.inbox->headAndTail};
    reached_.fullWindow |= self_.freeInWindow == 0 && self_.queuedCount != 0;
    reached_.windowBesideQueues |= self_.window != 0 && self_.queuedWildcards != 0;
    reached_.takenAhead |= self_.inboxTaken != 0;
    reached_.overflow |= next.number() - next.head() > ringCells;
  }

  std::mt19937 random_;
  BareDomain domain_;
  Endpoint& self_;
  Reached& reached_;
  bool hasFar_;
  u32 tags_ = 1, wildcardOdds_ = 1;
  PlainMatching model_;
  std::list<Message> messages_;
  std::list<Receive> receives_;
};

template <class Group>
void playTraffic() {
  Reached reached;
  for (u32 seed = 1; seed <= 30; ++seed) {
    CAPTURE(seed);
    Traffic<Group> traffic(seed, reached);
    // Only a rank with little else to do stays on its warp's paths.
    for (const u32 mostReceives : {0, 4, 20, 80})
      for (const u32 mostMessages : {0, 3, 300}) {
        CAPTURE(mostReceives, mostMessages);
        traffic.play(100, mostReceives, mostMessages);
        traffic.end();
      }
  }
  CHECK(reached.fullWindow);
  CHECK(reached.windowBesideQueues);
  CHECK(reached.takenAhead);
  CHECK(reached.overflow);
}

TEST_CASE("a lone thread matches as MPI does") { playTraffic<LoneThread>(); }
TEST_CASE("a warp matches as MPI does") { playTraffic<WideThread<32>>(); }
TEST_CASE("a warp that is short of lanes matches as MPI does") { playTraffic<WideThread<7>>(); }

TEST_CASE("queues that share a bucket each keep their order, and a search sees only its own") {
  constexpr u32 count = 24;
  std::mt19937 random(11);
  std::vector<RequestRecord> records(1 + count);
  std::vector<u32> unused(count);
  std::iota(unused.begin(), unused.end(), 1);
  std::map<std::pair<u64, int>, std::vector<u32>> model;
  u32 bucket = nil;
  for (u32 turn = 0; turn < 20'000; ++turn) {
    const u64 context = random() % 2;
    const int source = static_cast<int>(random() % 3) - 1;
    std::vector<u32>& expected = model[{context, source}];
    SourceQueue<RequestRecord> queue(bucket, records.data(), context, source);
    std::vector<u32> seen;
    const auto none = queue.find([&](u32 index) { return seen.emplace_back(index) == nil; });
    REQUIRE(none.index == nil);
    REQUIRE(seen == expected);
    if (random() % 2 == 0 && !unused.empty()) {
      const u32 index = expected.emplace_back(unused.back());
      unused.pop_back();
      records[index].context = context;
      records[index].peer = source;
      queue.append(index);
    } else if (!expected.empty()) {
      const auto leaving = expected.begin() + random() % expected.size();
      queue.remove(queue.find([&](u32 index) { return index == *leaving; }));
      unused.push_back(*leaving);
      expected.erase(leaving);
    }
  }
}

// In the next two tests, the records of other queues are given the key that is sought once they are in place.
// They are older, so a search that walked them would take one. The records at a queue's ends name it, and
// are left alone.

constexpr Key sought{2, 1, 5};
constexpr Key others[] = {{2, 0, 5}, {2, 3, 5}, {0, 1, 5}, {4, 1, 5}, {4, anySource, 5}};
constexpr u32 eachOther = 10;

BarePlan withOneBucket() {
  BarePlan plan;
  plan.ranks = 4;
  plan.buckets = 1;
  return plan;
}

TEST_CASE("a receive passes no unexpected envelope of another communicator or source") {
  const bool wildcard = GENERATE(false, true);
  BareDomain domain(withOneBucket());
  Endpoint& self = domain[0];
  const auto keep = [&](const Key& key) {
    Cell cell = makeCell(Kind::message, key.source, 0);
    cell.context = key.context;
    cell.tag = key.tag;
    keepUnexpected(self, cell);
    return self.domain.entries[oldestUnexpected(self, key.context)].links.previous;
  };
  std::vector<Key> keys(std::begin(others), std::end(others));
  for (u64 context = 6; keys.size() < std::size(others) + 3; context += 2)
    if (&oldestUnexpected(self, context) == &oldestUnexpected(self, sought.context))
      keys.push_back({context, sought.source, sought.tag});
  std::vector<u32> decoys;
  for (const Key& other : keys) {
    if (other.source == anySource || (wildcard && other.context == sought.context)) continue;
    keep(other);
    for (u32 i = 0; i < eachOther; ++i) decoys.push_back(keep(other));
    keep(other);
  }
  const u32 own = keep(sought);
  for (const u32 decoy : decoys) {
    self.domain.entries[decoy].cell.context = sought.context;
    self.domain.entries[decoy].cell.source = sought.source;
  }
  CHECK(findUnexpected(self, {sought.context, wildcard ? anySource : sought.source, sought.tag}) == own);
}

TEST_CASE("communicators that share a list of unexpected envelopes each keep their order of arrival") {
  std::mt19937 random(12);
  BareDomain domain(withOneBucket());
  Endpoint& self = domain[0];
  std::vector<u64> contexts{0};
  for (u64 context = 2; contexts.size() < 3; context += 2)
    if (&oldestUnexpected(self, context) == &oldestUnexpected(self, 0)) contexts.push_back(context);
  std::map<u64, std::vector<int>> model;
  for (int turn = 0; turn < 20'000; ++turn) {
    const u64 context = contexts[random() % contexts.size()];
    std::vector<int>& tags = model[context];
    const u32 oldest = findUnexpected(self, {context, anySource, anyTag});
    REQUIRE((tags.empty() ? oldest == nil : self.domain.entries[oldest].cell.tag == tags.front()));
    if (random() % 4 >= tags.size()) {
      Cell cell = makeCell(Kind::message, static_cast<int>(random() % 2), 0);
      cell.context = context;
      cell.tag = tags.emplace_back(turn);
      keepUnexpected(self, cell);
    } else {
      const auto leaving = tags.begin() + random() % tags.size();
      const u32 entry = findUnexpected(self, {context, anySource, *leaving});
      REQUIRE(entry != nil);
      removeUnexpected(self, entry);
      tags.erase(leaving);
    }
  }
}

TEST_CASE("an envelope passes no queued receive of another communicator or source") {
  BareDomain domain(withOneBucket());
  Endpoint& self = domain[0];
  const auto post = [&](const Key& key) {
    return openRequest(self, {key.context, nullptr, 0, key.source, key.tag, 0}, false).handle & indexMask;
  };
  while (self.freeInWindow != 0) post({6, 0, 0});
  std::vector<u32> decoys;
  for (const Key& other : others) {
    for (u32 i = 0; i < eachOther; ++i) decoys.push_back(post(other));
    post(other);
  }
  const u32 own = post(sought);
  for (const u32 decoy : decoys) {
    self.records[decoy].context = sought.context;
    self.records[decoy].peer = sought.source;
  }
  Cell envelope = makeCell(Kind::message, sought.source, 0);
  envelope.context = sought.context;
  envelope.tag = sought.tag;
  CHECK(claimPosted(self, envelope) == own);
  CHECK(claimPosted(self, envelope) == nil);
}

TEMPLATE_TEST_CASE("a wait for the last of more messages than the inbox holds takes them all", "", LoneThread,
                   WideThread<32>) {
  using Rank = BareCalls<TestType>;
  constexpr int count = 3 * ringCells / 2;
  BarePlan plan;
  plan.ranks = 3;
  plan.requests = count;
  BareDomain domain(plan);
  std::vector<std::vector<char>> buffers(count, std::vector<char>(1));
  Request last;
  for (int i = 0; i < count; ++i) last = Rank::irecv(domain[0], {0, 1 + i % 2, 0}, buffers[i]);
  for (int i = 0; i < count; ++i) {
    const int sender = 1 + i % 2;
    REQUIRE(Rank::test(domain[sender], Rank::isend(domain[sender], {0, 0, 0}, {static_cast<char>(i)})));
  }
  int tests = 0;
  while (!Rank::test(domain[0], last)) REQUIRE(++tests < count);
  for (int i = 0; i < count; ++i) REQUIRE(buffers[i][0] == static_cast<char>(i));
}

}  // namespace
}  // namespace dcgn::detail
