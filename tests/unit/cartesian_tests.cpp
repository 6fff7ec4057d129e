// The arithmetic of meshes, on the tables of jobs that are too large or too spread out to start.
#include <algorithm>
#include <array>
#include <climits>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "catch.hpp"
#include "dcgn/detail/state/bricks.hpp"
#include "memory/communicator_table.hpp"

namespace dcgn::detail {
namespace {

using Point = std::array<int, 3>;

Point pointOf(const Box<3>& box) { return {box[0], box[1], box[2]}; }

/// The coordinates of each world rank of a communicator.
std::map<int, Point> deal(const RankMap& ranks, const std::vector<int>& worldRanks, Box<3> periodic = {},
                          Box<3> given = {}) {
  const std::vector<int>& starts = ranks.domainStarts();
  const int domain = ranks.domainOf(worldRanks.front()), size = static_cast<int>(worldRanks.size());
  const CommunicatorTable::DomainTable table =
      CommunicatorTable(2, worldRanks, ranks).tableFor(starts[domain], starts[domain + 1] - starts[domain]);
  std::vector<Member> memory(table.bytes() / sizeof(Member) + 1);
  table.write(reinterpret_cast<char*>(memory.data()), reinterpret_cast<char*>(memory.data()));
  const Nesting& nesting = *memory.front().nesting;
  const int* const order = nesting.order();

  const Box<3> extents = chooseExtents(size, given);
  const Bricks<3> bricks = chooseBricks(extents, periodic, nesting);
  std::map<int, Point> points;
  bool right = extents[0] * extents[1] * extents[2] == size;
  for (int rank = 0; rank < size; ++rank) {
    const int position = order != nullptr ? order[size + rank] : rank;
    const Box<3> at = bricks.coordinatesOf(position);
    right = right && bricks.positionOf(at) == position && (order == nullptr || order[position] == rank);
    for (int d = 0; d < 3; ++d) right = right && at[d] >= 0 && at[d] < extents[d];
    points[worldRanks[rank]] = pointOf(at);
  }
  REQUIRE(right);
  return points;
}

std::vector<int> everyoneIn(const RankMap& ranks) {
  std::vector<int> everyone(ranks.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  return everyone;
}

/// The sides of the bricks that the owners' ranks fill. Ranks that fill no brick give zeros.
template <class OwnerOf>
std::set<Point> bricksOf(const std::map<int, Point>& points, OwnerOf ownerOf) {
  std::map<int, std::vector<Point>> owned;
  for (const auto& [rank, point] : points) owned[ownerOf(rank)].push_back(point);
  std::set<Point> bricks;
  for (const auto& [owner, all] : owned) {
    Point sides{};
    for (int d = 0; d < 3; ++d) {
      const auto [low, high] = std::minmax_element(
          all.begin(), all.end(), [d](const Point& a, const Point& b) { return a[d] < b[d]; });
      sides[d] = (*high)[d] - (*low)[d] + 1;
    }
    bricks.insert(sides[0] * sides[1] * sides[2] == static_cast<int>(all.size()) ? sides : Point{});
  }
  return bricks;
}

/// Of domains, of processes and of nodes.
std::array<std::set<Point>, 3> bricksByLevel(const RankMap& ranks, const std::map<int, Point>& points) {
  return {bricksOf(points, [&](int rank) { return ranks.domainOf(rank); }),
          bricksOf(points, [&](int rank) { return ranks.processOf(rank); }),
          bricksOf(points, [&](int rank) { return ranks.nodeOf(ranks.processOf(rank)); })};
}

RankMap jobOf(int nodes, int processesEach, Layout layout, bool dealtInTurn = false) {
  std::vector<Layout> processes;
  for (int process = 0; process < nodes * processesEach; ++process) {
    layout.node = dealtInTurn ? process % nodes : process - process % processesEach;
    processes.push_back(layout);
  }
  return RankMap(processes);
}

TEST_CASE("chosen extents do not increase, and no others are nearer to one another") {
  for (int size = 1; size <= 600; ++size) {
    int leastSpread = size;
    for (int a = 1; a <= size; ++a)
      for (int b = 1; b <= a && size % a == 0; ++b)
        if (const int c = size / a / b; a * b * c == size && c <= b)
          leastSpread = std::min(leastSpread, a - c);
    const auto [a, b, c] = pointOf(chooseExtents<3>(size, {}));
    INFO(size << " ranks as " << a << " x " << b << " x " << c);
    REQUIRE((a * b * c == size && a >= b && b >= c && a - c == leastSpread));
  }
  CHECK(pointOf(chooseExtents<3>(1 << 30, {})) == Point{1024, 1024, 1024});
  CHECK(pointOf(chooseExtents<3>(1'000'003, {})) == Point{1'000'003, 1, 1});
}

TEST_CASE("given extents are kept, and the others are chosen around them") {
  CHECK(pointOf(chooseExtents<3>(72, {{0, 1, 0}})) == Point{9, 1, 8});
  CHECK(pointOf(chooseExtents<3>(128, {{2, 0, 0}})) == Point{2, 8, 8});
  CHECK(pointOf(chooseExtents<3>(30, {{2, 3, 5}})) == Point{2, 3, 5});
  CHECK(chooseExtents<1>(7, {})[0] == 7);
}

TEST_CASE("extents make a mesh only if they can multiply to the size") {
  CHECK(makesMesh({0, 0}, 6));
  CHECK(makesMesh({0, 3}, 6));
  CHECK(makesMesh({2, 3}, 6));
  CHECK_FALSE(makesMesh({1, 3}, 6));
  CHECK_FALSE(makesMesh({0, 4}, 6));
  CHECK_FALSE(makesMesh({0, 12}, 6));
  CHECK_FALSE(makesMesh({-2, -3}, 6));
  CHECK_FALSE(makesMesh({0, -1}, 6));
  CHECK_FALSE(makesMesh({65'536, 65'536, 65'536, 65'536}, 1));
  CHECK_FALSE(makesMesh({INT_MAX, INT_MAX, INT_MAX, 0}, 1));
}

TEST_CASE("a GPU, a process and a node each get the brick that the fewest faces leave") {
  const RankMap ranks = jobOf(8, 2, Layout{0, 4, 64}, GENERATE(false, true));
  const int periodic = GENERATE(0, 1);
  const auto bricks = bricksByLevel(ranks, deal(ranks, everyoneIn(ranks), Box<3>::ofAll(periodic)));
  CHECK(bricks[0] == std::set{Point{4, 4, 4}});
  CHECK(bricks[1] == std::set{Point{4, 8, 8}});
  CHECK(bricks[2] == std::set{Point{8, 8, 8}});
}

TEST_CASE("a periodic dimension is cut after one that is not") {
  const RankMap ranks = jobOf(1, 2, Layout{0, 1, 32});
  CHECK(bricksByLevel(ranks, deal(ranks, everyoneIn(ranks), {{1, 1, 0}}))[0] == std::set{Point{4, 4, 2}});
}

TEST_CASE("with a CPU rank beside its slots, a process is still a brick") {
  const RankMap ranks = jobOf(2, 4, Layout{1, 1, 63});
  const auto bricks = bricksByLevel(ranks, deal(ranks, everyoneIn(ranks)));
  CHECK(bricks[1] == std::set{Point{4, 4, 4}});
  CHECK(bricks[2] == std::set{Point{4, 8, 8}});
}

TEST_CASE("equal GPUs are equal bricks, whatever the order of the ranks and of the processes") {
  std::mt19937 random(20);
  const auto upTo = [&](int most) { return static_cast<int>(random() % most) + 1; };
  for (int trial = 0; trial < 60; ++trial) {
    INFO("trial " << trial);
    const int nodes = upTo(3), processes = upTo(3), gpus = upTo(3), slots = upTo(24);
    const RankMap ranks = jobOf(nodes, processes, Layout{0, gpus, slots}, upTo(2) == 1);
    std::vector<int> worldRanks = everyoneIn(ranks);
    if (trial % 3 == 1) std::reverse(worldRanks.begin(), worldRanks.end());
    if (trial % 3 == 2) std::shuffle(worldRanks.begin(), worldRanks.end(), random);
    const Box<3> periodic{{upTo(2) - 1, upTo(2) - 1, upTo(2) - 1}}, given{{0, upTo(2) == 1 ? 0 : gpus, 0}};
    for (const std::set<Point>& bricks : bricksByLevel(ranks, deal(ranks, worldRanks, periodic, given)))
      REQUIRE((bricks.size() == 1 && *bricks.begin() != Point{}));
  }
}

TEST_CASE("any ranks of any layout have a point each") {
  std::mt19937 random(21);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (int trial = 0; trial < 200; ++trial) {
    INFO("trial " << trial);
    std::vector<Layout> processes;
    for (int left = 1 + below(5); left > 0; --left)
      processes.push_back({1 + below(3), below(3), 1 + below(12), 0, 0, below(3)});
    const RankMap ranks(processes);
    std::vector<int> worldRanks = everyoneIn(ranks);
    std::shuffle(worldRanks.begin(), worldRanks.end(), random);
    worldRanks.resize(1 + below(ranks.size()));
    if (trial % 2 == 0) std::sort(worldRanks.begin(), worldRanks.end());
    std::set<Point> distinct;
    for (const auto& [rank, point] : deal(ranks, worldRanks)) distinct.insert(point);
    REQUIRE(distinct.size() == worldRanks.size());
  }
}

}  // namespace
}  // namespace dcgn::detail
