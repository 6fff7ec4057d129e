// A Reader, which takes an inbox's cells ahead of their turn and shares its polls with the downlink.
#include <random>
#include <set>

#include "bare_domain.hpp"
#include "catch.hpp"

namespace dcgn::detail {
namespace {

/// Loads up to `width` cells as a warp's lanes do, and calls `visit(lane, tag)` for each that is new to the
/// reader. Returns the lanes that found a cell.
template <class Visit>
u32 look(const Endpoint& self, Reader& reader, u32 width, Visit visit) {
  u32 seen = 0;
  reader.poll(self, 1, [&](auto placeOf) {
    Cell cell{};
    for (u32 lane = 0; lane < width && loadCell<Scope::system>(placeOf(lane), cell); ++lane) {
      seen |= 1U << lane;
      if ((reader.takenAhead() >> lane & 1) == 0) visit(lane, cell.tag);
    }
    return seen != 0;
  });
  return seen;
}

TEST_CASE("readers see each cell in order until one takes it, and only batches that are all taken go back") {
  std::mt19937 random(21);
  BareDomain domain;
  Endpoint& self = domain[0];
  std::set<int> untaken;
  int sent = 0;
  const auto oldest = [&] {
    return firstCount + static_cast<u32>(untaken.empty() ? sent : *untaken.begin());
  };
  u32 takenAhead = 0;
  for (u32 turn = 0; turn < 5000; ++turn) {
    if (untaken.size() < 4)
      for (u32 i = random() % 16 == 0 ? 3 * ringCells : random() % 12; i != 0; --i) {
        untaken.insert(sent);
        postTag(self, sent++);
      }

    // A wait makes a few passes, each with a reader that goes past what the last has left.
    auto next = untaken.begin();
    for (u32 pass = 0, left = 0; pass < 3; ++pass) {
      Reader reader(self, left);
      u32 taken = 0;
      const u32 seen =
          look(self, reader.watch(fromInbox), 1 + random() % mostWorkItems, [&](u32 lane, int tag) {
            REQUIRE(next != untaken.end());
            REQUIRE(tag == *next);
            const bool takes = random() % 3 != 0;
            taken |= takes ? 1U << lane : 0;
            next = takes ? untaken.erase(next) : std::next(next);
          });
      REQUIRE((seen != 0 || next == untaken.end()));
      reader.advance(seen, taken);
      reader.catchUp();
      reader.save(self);
      left = reader.left();
      REQUIRE(self.inboxHead == oldest());
      REQUIRE(bitCount(left) == static_cast<u32>(std::distance(untaken.begin(), next)));
      if (reader.isClogged()) break;
    }
    takenAhead += bitCount(self.inboxTaken);

    // A cell that the readers have left far behind is the first that a new one sees.
    if (self.inboxTaken >> 16 != 0) {
      Reader reader(self);
      REQUIRE(
          look(self, reader.watch(fromInbox), 1, [&](u32, int tag) { REQUIRE(tag == *untaken.begin()); }));
      reader.afterNext().save(self);
      untaken.erase(untaken.begin());
    }
    const u32 whole = oldest() / ringBatch * ringBatch;
    REQUIRE(endsBatch(self) == (Ticket{self.inbox->headAndTail}.head() != whole));
    if (endsBatch(self)) releaseBatches<WideThread<32>>(self);
    REQUIRE(Ticket{self.inbox->headAndTail}.head() == whole);
    REQUIRE(Ticket{self.inbox->headAndTail}.number() == firstCount + static_cast<u32>(sent));
  }
  CHECK(takenAhead != 0);
  CHECK(self.inboxHead < firstCount);
}

TEST_CASE("a batch goes back at the poll after its last cell, and the overflow moves in then") {
  BareDomain domain;
  Endpoint& self = domain[0];
  std::vector<char> none;
  for (u32 tag = 0; tag <= ringCells; ++tag) postTag(self, static_cast<int>(tag));
  const auto receive = [&] {
    return static_cast<u32>(BareCalls<LoneThread>::recv(self, {0, 0, anyTag}, none).tag);
  };
  for (u32 tag = 0; tag < ringBatch; ++tag) REQUIRE(receive() == tag);
  CHECK(Ticket{self.inbox->headAndTail}.head() == firstCount);
  CHECK(receive() == ringBatch);
  CHECK(Ticket{self.inbox->headAndTail}.head() == firstCount + ringBatch);
  for (u32 tag = ringBatch + 1; tag <= ringCells; ++tag) REQUIRE(receive() == tag);
}

TEST_CASE("a wait reads two busy rings in turn, and reports the downlink's head through its wrap") {
  BarePlan plan;
  plan.farRanks = 1;
  BareDomain domain(plan);
  Endpoint& self = domain[0];
  Cell far = makeCell(Kind::message, plan.ranks, 0);
  far.flags = inlined | onCredit;
  using Rank = BareCalls<LoneThread>;
  std::vector<char> none;
  for (int tag = 0; tag < static_cast<int>(6 * ringCells); ++tag) {
    for (; domain.hasRoomDown(0); ++far.tag) domain.postDown(0, far);
    postTag(self, tag);
    for (const int source : {far.source, self.rank}) {
      Request request = Rank::irecv(self, {0, anySource, anyTag}, none);
      const u32 record = recordOf(self, request.handle);
      REQUIRE(Rank::test(self, request));
      REQUIRE(self.records[record].peer == source);
      REQUIRE(self.statuses[0].tag == tag);
      if (endsBatch(self)) releaseBatches<LoneThread>(self);
    }
    REQUIRE(self.report->downlinkHead == self.downlinkHead / ringBatch * ringBatch);
  }
}

}  // namespace
}  // namespace dcgn::detail
