// What a send or a receive holds until it completes: a record with its handle, or chunks of bounce memory.
#include <algorithm>
#include <list>
#include <random>
#include <set>
#include <string_view>
#include <vector>

#include "bare_domain.hpp"
#include "catch.hpp"

namespace dcgn::detail {
namespace {

using Rank = BareCalls<WideThread<32>>;
constexpr u32 usersInWindow = windowSize - firstUserRecord;

TEST_CASE("a rank can have exactly its limit of requests, whichever are sends and whichever have completed") {
  BarePlan plan;
  plan.requests = GENERATE(1U, 2U, usersInWindow - 1, usersInWindow, usersInWindow + 1, windowSize, 100U);
  const bool lastIsSend = GENERATE(false, true);
  CAPTURE(plan.requests, lastIsSend);
  std::mt19937 random(plan.requests);
  BareDomain domain(plan);
  Endpoint& self = domain[0];
  std::vector<char> none;
  struct Open {
    Request request;
    int tag;
    bool isSend;
  };
  std::vector<Open> open;
  int tag = 0;
  for (int round = 0; round < 20; ++round) {
    std::shuffle(open.begin(), open.end(), random);
    for (std::size_t kept = random() % plan.requests; open.size() > kept; open.pop_back()) {
      const Key key{0, 0, open.back().tag};
      if (open.back().isSend)
        Rank::recv(domain[1], key, none);
      else
        REQUIRE(Rank::test(domain[1], Rank::isend(domain[1], key, none)));
      REQUIRE(Rank::wait(self, open.back().request).error == Error::none);
    }
    for (; open.size() < plan.requests; ++tag) {
      const bool isSend = random() % 2 == 0;
      open.push_back(
          {isSend ? Rank::isend(self, {0, 1, tag}, none, Call::issend) : Rank::irecv(self, {0, 1, tag}, none),
           tag, isSend});
    }
    std::set<u32> records;
    for (const Open& each : open) records.insert(recordOf(self, each.request.handle));
    REQUIRE(records.size() == plan.requests);
    REQUIRE(*records.begin() == firstUserRecord);
    REQUIRE(*records.rbegin() == firstUserRecord + plan.requests - 1);
  }

  // The whole call would stop this thread.
  const Operation side = Rank::sideOf(self, {0, 1, tag}, none);
  CHECK((lastIsSend ? reserve(self, Call::issend, side, false, true, nil).handle
                    : openInWindow(self, side, false).handle) == 0);
  CHECK(isFailed(self));
  CHECK(self.failure.what == Failure::tooManyRequests);
  CHECK(self.failure.a == plan.requests);
}

template <class Group>
void refuseBadHandles(u32 olderReceives) {
  using Own = BareCalls<Group>;
  BareDomain domain;
  Endpoint& self = domain[0];
  std::vector<char> none;
  for (u32 i = 0; i < olderReceives; ++i) REQUIRE(Own::irecv(self, {0, 1, maxTag}, none));
  const auto post = [&](int tag) { return Own::irecv(self, {0, 1, tag}, none); };
  const auto send = [&](int tag) { REQUIRE(Own::isend(domain[1], {0, 0, tag}, none)); };

  send(0);
  const Request stale = post(0);
  REQUIRE(Own::wait(self, stale).error == Error::none);
  CHECK(Own::wait(self, stale).error == Error::badRequest);

  // Nor does the copy name the next request in its record.
  const Request fresh = post(1);
  REQUIRE((fresh.handle & indexMask) == (stale.handle & indexMask));
  Request copy = stale;
  CHECK_FALSE(Own::cancel(self, &copy));
  CHECK(Own::wait(self, stale).error == Error::badRequest);
  for (const u32 never : {blockingSend, blockingReceive, self.domain.recordsEach, indexMask, 1U << indexBits})
    CHECK(Own::wait(self, {never}).error == Error::badRequest);
  CHECK_FALSE(Own::test(self, fresh));

  // The first of two copies in a list completes the request, and its record is freed once.
  Request list[] = {fresh, {}, post(2), fresh};
  send(2);
  send(1);
  CommStatus statuses[4];
  CHECK(Own::finishAll(self, Call::waitAll, list, 4, statuses) == Error::badRequest);
  CHECK((statuses[0].tag == 1 && statuses[0].error == Error::none));
  CHECK((statuses[1].tag == anyTag && statuses[1].error == Error::none));
  CHECK((statuses[2].tag == 2 && statuses[2].error == Error::none));
  CHECK(statuses[3].error == Error::badRequest);
  std::set<u32> records;
  for (int i = 0; i < 4; ++i) records.insert(post(3).handle & indexMask);
  CHECK(records.size() == 4);
}

TEST_CASE("a handle that is stale, made up or twice in a list is refused, in the window and past it") {
  const u32 olderReceives = GENERATE(0U, usersInWindow - 1, usersInWindow + 5);
  CAPTURE(olderReceives);
  refuseBadHandles<LoneThread>(olderReceives);
  refuseBadHandles<WideThread<32>>(olderReceives);
}

TEST_CASE("a null list of requests is refused, whatever call came before") {
  const Call call = GENERATE(Call::waitAny, Call::testAny, Call::testAll);
  BareDomain domain;
  Endpoint& self = domain[0];
  std::vector<char> data(8), none;
  REQUIRE(Rank::isend(domain[1], {0, 0, 5}, data));
  CommStatus status;
  REQUIRE(Rank::probe(self, Call::probe, Rank::sideOf(self, {0, 1, 5}, none), &status));
  if (call == Call::testAll) {
    CHECK(Rank::testAll(self, nullptr, 3, nullptr));
    return;
  }
  int index = 0;
  CHECK(Rank::finishAny(self, call, nullptr, 3, index, &status));
  CHECK(index == -1);
  CHECK(status.error == Error::badBuffer);
}

/// Waits for the messages marked 'M'. No receive takes the others, so they put those in later work items.
template <class Group>
void acknowledgeAll(std::string_view messages, Call call) {
  CAPTURE(messages);
  using Own = BareCalls<Group>;
  BareDomain domain;
  std::vector<char> data(2 * inlineBytes), buffer(data.size()), none;
  std::vector<Request> receives, sends;
  for (const char mark : messages) {
    if (mark != 'M') {
      REQUIRE(Own::isend(domain[1], {0, 0, 1}, none));
      continue;
    }
    receives.push_back(Own::irecv(domain[0], {0, 1, 0}, buffer));
    sends.push_back(Own::isend(domain[1], {0, 0, 0}, data, call));
  }
  // A lone thread waits for one request at a time, so the youngest comes first.
  std::reverse(receives.begin(), receives.end());
  REQUIRE(Own::finishAll(domain[0], Call::waitAll, receives.data(), receives.size(), nullptr) == Error::none);
  CHECK(domain[1].bounces[1].taken == domain[1].inbox->bouncesReturned);
  for (const Request send : sends) CHECK(Own::test(domain[1], send));
}

TEST_CASE("a wait tells the sender of every payload, though it has more work items than lanes") {
  const Call call = GENERATE(Call::isend, Call::issend);
  acknowledgeAll<WideThread<32>>("MMMMMMMMMM", call);
  acknowledgeAll<WideThread<7>>("...M.MMM", call);
  acknowledgeAll<LoneThread>("MM", call);
}

/// Rank 1 sends middle-sized messages, which rank 0 receives in any order.
class Bouncing {
 public:
  explicit Bouncing(bool packets) : domain_(planWith(packets)), sender_(domain_[1]) {
    sender_.threads = 32;  // or it would not pay to buffer a whole group
  }

  Endpoint& sender() { return sender_; }
  std::size_t waiting() const { return sent_.size(); }

  /// Returns the chunks that the message has taken.
  u32 send(u32 bytes) {
    Sent& message = sent_.emplace_back(Sent{randomBytes(random_, bytes), tag_++, {}, 0});
    const u32 before = sender_.bounces[1].taken;
    message.request = Rank::isend(sender_, {0, 0, message.tag}, message.data);
    message.chunks = sender_.bounces[1].taken ^ before;

    const u32 wanted = bytes <= BareDomain::chunkBytes ? 1 : chunksInGroup;
    std::set<u32> free;
    for (u32 first = 0; first < bounceChunks; first += wanted)
      if ((out_ & lanesBelow(wanted) << first) == 0) free.insert(lanesBelow(wanted) << first);
    REQUIRE((free.empty() ? message.chunks == 0 : free.count(message.chunks) == 1));
    REQUIRE(Rank::test(sender_, message.request) == (message.chunks != 0));
    out_ |= message.chunks;
    return message.chunks;
  }

  void receiveAny() {
    const auto message = std::next(sent_.begin(), random_() % sent_.size());
    std::vector<char> buffer(message->data.size());
    const Key key{0, 1, message->tag};
    random_() % 2 == 0 ? Rank::recv(domain_[0], key, buffer)
                       : Rank::wait(domain_[0], Rank::irecv(domain_[0], key, buffer));
    REQUIRE((buffer == message->data));
    if (message->chunks == 0) REQUIRE(Rank::test(sender_, message->request));
    out_ &= ~message->chunks;
    REQUIRE((sender_.bounces[1].taken ^ sender_.inbox->bouncesReturned) == out_);
    sent_.erase(message);
  }

  /// Often at the edge of a chunk or a group.
  u32 randomLength() {
    constexpr u32 edges[] = {inlineBytes + 1, BareDomain::chunkBytes, BareDomain::chunkBytes + 1,
                             BareDomain::groupBytes};
    return random_() % 2 == 0 ? edges[random_() % 4] : edges[0] + random_() % (2 * BareDomain::chunkBytes);
  }

 private:
  struct Sent {
    std::vector<char> data;
    int tag;
    Request request;
    u32 chunks;
  };

  static BarePlan planWith(bool packets) {
    BarePlan plan;
    plan.packets = packets;
    return plan;
  }

  std::mt19937 random_{31};
  BareDomain domain_;
  Endpoint& sender_;
  std::list<Sent> sent_;
  u32 out_ = 0;
  int tag_ = 0;
};

TEST_CASE("a send is complete at once exactly if it finds free chunks, and a match gives them back") {
  Bouncing bouncing(GENERATE(false, true));
  std::mt19937 random(32);
  u32 refused = 0;
  for (u32 turn = 0; turn < 4000; ++turn) {
    if (random() % 40 < bouncing.waiting())
      bouncing.receiveAny();
    else
      refused += bouncing.send(bouncing.randomLength()) == 0 ? 1 : 0;
  }
  CHECK(refused != 0);
}

TEST_CASE("after the epoch's wrap, a chunk in use has no packet from before, and none that was out is lost") {
  constexpr u32 longAgo = 1U << 20;
  const u32 sendsToWrap = GENERATE(0U, 1U, 2U, 5U, 11U);
  CAPTURE(sendsToWrap);
  Bouncing bouncing(true);
  Endpoint& sender = bouncing.sender();
  const BouncePool& pool = sender.bounces[1];
  sender.epoch = longAgo;
  for (u32 chunk = 0; chunk < bounceChunks; ++chunk) bouncing.send(BareDomain::chunkBytes);
  while (bouncing.waiting() != 0) bouncing.receiveAny();

  sender.epoch = ~0U - sendsToWrap;
  for (u32 turn = 0; turn < 200; ++turn) {
    while (bouncing.waiting() > turn % 24) bouncing.receiveAny();
    u32 chunks = bouncing.send(bouncing.randomLength());
    REQUIRE(sender.epoch != 0);
    for (; sender.epoch < longAgo && chunks != 0; chunks &= chunks - 1) {
      const auto* const first = reinterpret_cast<const Packet*>(pool.startOf(chunks, true));
      REQUIRE(std::all_of(first, first + pool.packetStride / sizeof(Packet),
                          [&](const Packet& packet) { return packet.epoch <= sender.epoch; }));
    }
  }
  while (bouncing.waiting() != 0) bouncing.receiveAny();
  CHECK(sender.epoch < longAgo);
}

}  // namespace
}  // namespace dcgn::detail
