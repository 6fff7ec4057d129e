// The parts of a blocking collective that are arithmetic: a table's counter and layout, and who meets whom.
#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <set>

#include "catch.hpp"
#include "dcgn/detail/collectives/batches.hpp"
#include "dcgn/detail/collectives/scheduled_meeting.hpp"

namespace dcgn::detail {
namespace {

struct Table {
  explicit Table(u32 count) : memory(tableBytes(count) / sizeof(TableStart)) {
    slot.table = memory.data();
    slot.count = count;
  }

  void arriveAs(u32 index, u64 weight) {
    slot.index = index;
    arrive(*self, slot, weight);
  }
  u64 differenceFrom(u64 total) const { return *counterOf(slot) ^ total; }

  std::vector<TableStart> memory;
  TableSlot slot{};
  std::unique_ptr<Endpoint> self = std::make_unique<Endpoint>();
};

Header randomHeader(std::mt19937_64& random) {
  return {random() >> (8 + random() % 56), static_cast<int>(random() % 1000), Call::reduce, OpCode::Sum, 200};
}

TEST_CASE("a table's counter is full only with every rank, in any order, round after round") {
  std::mt19937_64 random(2);
  const u32 count = GENERATE(1, 2, 3, 33, mostInTable);
  Table table(count);
  std::vector<u32> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (bool right = true; table.slot.round < 200; ++table.slot.round) {
    const u64 weight = weightOf(randomHeader(random), static_cast<u32>(random()));
    std::shuffle(order.begin(), order.end(), random);
    for (const u32 index : order) {
      right = right && (table.differenceFrom(totalOf(table.slot, weight, false)) & countBits) != 0 &&
              *stampAt(table.slot, index) != stampOf(table.slot);
      if (index == 0 && index == order.back())
        right = right && table.differenceFrom(totalOf(table.slot, weight, true)) == 0;
      table.arriveAs(index, weight);
    }
    REQUIRE(right);
    REQUIRE(table.differenceFrom(totalOf(table.slot, weight, false)) == 0);
  }
}

TEST_CASE(
    "a full counter has a wrong total if ranks differ in any field, even where the differences cancel") {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 3000; ++trial) {
    const u32 count = 3 + random() % (mostInTable - 2), sequence = static_cast<u32>(random());
    const Header usual = randomHeader(random);
    const int field = trial % 6, apart = 1 << random() % 4;
    const auto weightWith = [&](int change) {
      Header header = usual;
      if (field == 0) header.bytes += change;
      if (field == 1) header.root += change;
      if (field == 2) header.call = static_cast<Call>(static_cast<int>(header.call) + change);
      if (field == 3) header.op = static_cast<OpCode>(static_cast<int>(header.op) + change);
      if (field == 4) header.variant = static_cast<u8>(header.variant + change);
      return weightOf(header, sequence + (field == 5 ? change : 0));
    };
    Table table(count);
    const u32 odd = 1 + random() % ((count - 1) / 2);
    const bool cancels = trial % 12 < 6;
    for (u32 index = 0; index < count; ++index)
      table.arriveAs(index, weightWith(index >= count - odd                  ? apart
                                       : cancels && index >= count - 2 * odd ? -apart
                                                                             : 0));
    const u64 difference = table.differenceFrom(totalOf(table.slot, weightWith(0), false));
    REQUIRE((difference & countBits) == 0);
    REQUIRE(difference != 0);
  }
}

TEST_CASE("a table's packets and stamps lie within it, and share no byte") {
  const u32 count = GENERATE(1, 2, 7, 128, mostInTable);
  Table table(count);
  std::map<u64, u64> used{{0, sizeof(TableStart)}};
  const auto use = [&](const auto* at) { used[toWord(at) - toWord(table.slot.table)] += sizeof *at; };
  for (; table.slot.round < 2; ++table.slot.round) {
    for (u32 column = 0; column <= count; ++column)
      for (u32 word = 0; word < oneShotWords; ++word) use(packetAt(table.slot, column, word));
    for (u32 index = 0; index < count; ++index) use(stampAt(table.slot, index));
  }
  u64 end = 0;
  for (const auto& [start, bytes] : used) {
    REQUIRE(start >= end);
    end = start + bytes;
  }
  REQUIRE(end <= tableBytes(count));
}

// Only from there does it make its release, which the host's atomics would hide.
TEST_CASE("a scheduled meeting that has ended is at its start again") {
  const u32 level = GENERATE(0, 2);
  ScheduledState state{nullptr, 1, ofAllRanks | ordersMemory | level << lowestShift, level, {}};
  state.stopAt(level | MeetingStages::hasArrived | MeetingStages::stalls);
  CHECK(state.stage != level);
  state.stopAt(MeetingStages::isClosed);
  CHECK(state.stage == level);
}

TEST_CASE("a packet of the round 2^32 before is stale") {
  TableSlot early{}, late{};
  late.round = u64{1} << 32;
  const Packet first = packetOf(early, 7), second = packetOf(late, 7);
  CHECK((first.epoch != second.epoch || first.words[2] != second.words[2]));
}

TEST_CASE("by doubling, each head hears of every segment once, in order and in logarithmic steps") {
  for (int count = 2; count < 70; ++count) {
    Member member{};
    member.segmentCount = count;
    std::vector<Range> known(count);
    for (int segment = 0; segment < count; ++segment) known[segment] = {segment, segment + 1};
    int steps = 0;
    for (int distance = 0; distance <= Doubling::lastDistance(member);
         distance = Doubling::after(distance), ++steps) {
      const std::vector<Range> before = known;
      for (int segment = 0; segment < count; ++segment) {
        member.segment = segment;
        const Doubling own = Doubling::at(member, distance);
        if (own.partner < 0 || own.taken.size() == 0) continue;
        member.segment = own.partner;
        const Doubling theirs = Doubling::at(member, distance);
        const Range has = before[own.partner];
        REQUIRE(
            (theirs.partner == segment && theirs.given.first == has.first && theirs.given.end == has.end));
        REQUIRE((own.taken.first == has.first && own.taken.end == has.end));
        REQUIRE((has.holds(segment) || (own.partner < segment ? has.end == known[segment].first
                                                              : has.first == known[segment].end)));
        known[segment] = {std::min(has.first, known[segment].first), std::max(has.end, known[segment].end)};
      }
    }
    CHECK(steps == static_cast<int>(highestBit(count)) + 2);
    for (const Range& range : known) REQUIRE(range.size() == count);
  }
}

TEST_CASE("the two flows between segments have each pair once, under the same number") {
  const Segment segments[] = {{0, 0}, {3, 3}, {4, 4}, {9, noRank}};
  Member member{};
  member.segments = segments;
  const Pattern allToAll{{0, 9}, {0, 9}, false};
  const Flow there = Flow::between(member, allToAll, 0, 2), back = Flow::between(member, allToAll, 2, 0);
  std::set<std::pair<int, int>> pairs;
  for (u64 number = 0; number < there.size(); ++number) {
    const auto [sender, receiver] = there[number];
    REQUIRE(there.senders.holds(sender));
    REQUIRE(there.receivers.holds(receiver));
    REQUIRE(sender == back[number].receiver);
    REQUIRE(receiver == back[number].sender);
    pairs.emplace(sender, receiver);
  }
  CHECK(pairs.size() == 3 * 5);
}

TEST_CASE("batches deal each pair to one rank of either segment, and those two name each other") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Segment> segments{{0, 0}};
    for (int count = 2 + static_cast<int>(random() % 11); count != 0; --count) {
      const int end = segments.back().firstPlace + 1 + static_cast<int>(random() % (1U << random() % 4));
      segments.push_back({end, end});
    }
    const int size = segments.back().firstPlace, root = static_cast<int>(random() % size);
    const Range all{0, size}, one{root, root + 1};
    const Pattern pattern{trial % 3 == 1 ? one : all, trial % 3 == 2 ? one : all, false};
    const RankRun run{0, 0, 1};
    const std::vector<Posted> posted(size);
    Endpoint self{};
    self.domain.pieceBytes = 8 * 1024;

    // By sender and receiver: the rank that gives the part, and the one that takes it.
    std::map<std::pair<int, int>, std::pair<int, int>> movers[2];
    Member member{};
    member.size = size;
    member.segments = segments.data();
    member.segmentCount = static_cast<int>(segments.size()) - 1;
    member.runs = &run;
    member.runCount = 1;
    for (; member.place < size; ++member.place) {
      member.segment = segmentOf(member, member.place);
      member.firstPlace = segments[member.segment].firstPlace;
      member.segmentSize = placesOf(member, member.segment).size();
      Batch batch{&member, posted.data(), pattern,
                  BatchSizes::of(self, member, false, false, 1'000, trial % 2 == 0)};
      const auto deal = [&] {
        for (u32 index = 0; index < 2 * batch.dealtCount(); ++index) {
          const bool gives = index % 2 != 0;
          const DealtPart part = batch.dealt(index / 2, gives);
          if (!part.exists()) continue;
          const int partner = batch.partnerFor(index / 2 / batch.turns, part.number);
          REQUIRE(movers[gives]
                      .try_emplace({part.pair.sender, part.pair.receiver}, gives ? member.place : partner,
                                   gives ? partner : member.place)
                      .second);
        }
      };
      batch.forEach([&] {
        do deal();
        while (batch.goOn());
      });
    }
    CAPTURE(trial);
    std::size_t crossing = 0;
    for (int sender = pattern.senders.first; sender < pattern.senders.end; ++sender)
      for (int receiver = pattern.receivers.first; receiver < pattern.receivers.end; ++receiver)
        crossing += segmentOf(member, sender) != segmentOf(member, receiver) ? 1 : 0;
    REQUIRE(movers[0].size() == crossing);
    REQUIRE(movers[0] == movers[1]);
  }
}

}  // namespace
}  // namespace dcgn::detail
