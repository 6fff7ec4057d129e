// Meshes as the ranks of a job get them: CPU ranks, the slots of two mock GPUs, and streams.
#include <array>
#include <climits>
#include <dcgn/dcgn.hpp>
#include <mutex>
#include <vector>

#include "catch.hpp"
#include "mock_gpu/team.hpp"

namespace {

using dcgn::noRank;
using Mesh = dcgn::Cartesian<3>;
using Point = std::array<int, 3>;

static_assert(std::is_trivially_copyable_v<Mesh> && sizeof(Mesh) <= 96);

constexpr bool periodic[] = {true, false, true};

dcgn::Config layout(int cpuRanks, int gpus, int slotsPerGpu, dcgn::Errors errors = dcgn::Config().errors) {
  dcgn::Config config;
  config.cpuRanks = cpuRanks;
  config.gpus = gpus;
  config.slotsPerGpu = slotsPerGpu;
  config.errors = errors;
  return config;
}

/// Catch's assertions are for one thread, so ranks note the lines of those that fail.
class Failures {
 public:
  void expect(bool condition, int line = __builtin_LINE()) {
    const std::lock_guard lock(mutex_);
    ++checks_;
    if (!condition) lines_.push_back(line);
  }

  void check() const {
    CHECK(checks_ > 0);
    CAPTURE(lines_);
    CHECK(lines_.empty());
  }

 private:
  std::mutex mutex_;
  std::vector<int> lines_;
  int checks_ = 0;
};

/// Runs it on every rank of the process.
template <class Body>
void run(dcgn::Runtime& runtime, Body body) {
  runtime.launchCpu(body);
  for (dcgn::Gpu& gpu : runtime.gpus()) dcgn::test::launchTeams(gpu, 1, body);
  runtime.wait();
}

Point pointOf(const Mesh& mesh) { return {mesh.coordinate(0), mesh.coordinate(1), mesh.coordinate(2)}; }

/// Holds this rank's mesh against the coordinates that the others have found for themselves.
template <class Comm>
void compareWithOthers(const Comm& comm, Failures& failures) {
  const Mesh mesh = comm.cartesian(periodic);
  const Point own = pointOf(mesh);
  std::vector<Point> points(comm.size());
  comm.allGather(&own, points.data(), 1);
  failures.expect(mesh && mesh.extent(0) * mesh.extent(1) * mesh.extent(2) == comm.size());
  for (int rank = 0; rank < comm.size(); ++rank)
    failures.expect(mesh.rankAt({points[rank][0], points[rank][1], points[rank][2]}) == rank);

  for (int d = 0; d < 3; ++d)
    for (const int step : {0, 1, -1, 2, -7, INT_MAX, INT_MIN}) {
      const long extent = mesh.extent(d), sum = long{own[d]} + step;
      Point expected = own;
      expected[d] = static_cast<int>((sum % extent + extent) % extent);
      const int found = mesh.neighbour(d, step);
      if (periodic[d] || sum == expected[d])
        failures.expect(found >= 0 && points[found] == expected);
      else
        failures.expect(found == noRank);
    }
  failures.expect(mesh.rankAt({own[0] - 3 * mesh.extent(0), own[1], own[2] + mesh.extent(2)}) == comm.rank());
  failures.expect(mesh.rankAt({0, -1, 0}) == noRank && mesh.rankAt({0, mesh.extent(1), 0}) == noRank);
  for (const int d : {-1, 3})
    failures.expect(mesh.extent(d) == 1 && mesh.coordinate(d) == 0 && mesh.neighbour(d, 1) == noRank);
}

}  // namespace

TEST_CASE("all ranks of a communicator get the same mesh") {
  dcgn::Runtime runtime(layout(2, 1, 4));
  Failures failures;
  run(runtime, [&](auto& world) {
    compareWithOthers(world, failures);
    compareWithOthers(world.split(0, world.rank() % 3), failures);
    compareWithOthers(world.split(world.rank() % 5 == 0 ? 1 : 0, -world.rank()), failures);
  });
  failures.check();
}

TEST_CASE("a GPU's slots are a square, also after a split has scattered them, and streams see the same") {
  dcgn::Runtime runtime(layout(0, 2, 4));
  const int stride = GENERATE(1, 4);
  const auto meshOf = [](const auto& comm) { return comm.cartesian({false, false, false}, {0, 1, 0}); };
  std::vector<dcgn::test::TeamComm> made(8);
  run(runtime, [&](auto& world) {
    if constexpr (std::is_same_v<decltype(world), dcgn::test::TeamComm&>)
      made[world.rank() - runtime.firstRank()] = stride == 1 ? world : world.split(0, world.rank() % stride);
  });
  for (int index = 0; index < 8; ++index) {
    const Mesh mesh = meshOf(made[index]), first = meshOf(made[index - index % 4]);
    CHECK(pointOf(mesh) == Point{first.coordinate(0) + index % 4 / 2, 0, first.coordinate(2) + index % 2});
    const Mesh onHost = meshOf(dcgn::StreamComm(runtime.gpus()[index / 4], nullptr, made[index]));
    CHECK(pointOf(onHost) == pointOf(mesh));
    CHECK(onHost.neighbour(0, 1) == mesh.neighbour(0, 1));
    CHECK(onHost.neighbour(2, -1) == mesh.neighbour(2, -1));
  }
}

TEST_CASE("where errors are returned, bad extents or a released communicator give a null mesh") {
  dcgn::Runtime runtime(layout(1, 1, 1, dcgn::Errors::returned));
  Failures failures;
  const auto expectNull = [&](const Mesh& mesh, dcgn::Error error) {
    failures.expect(!mesh && mesh.error() == error && mesh.extent(0) == 0);
    failures.expect(mesh.neighbour(0, 1) == noRank && mesh.rankAt({0, 0, 0}) == noRank);
  };
  run(runtime, [&](auto& world) {
    expectNull(world.cartesian(periodic, {0, world.size() + 1, 0}), dcgn::Error::badExtents);
    expectNull(world.cartesian(periodic, {1, 1, 1}), dcgn::Error::badExtents);
    expectNull(world.cartesian(periodic, {0, 0, -1}), dcgn::Error::badExtents);
    expectNull(world.split(dcgn::noColor, 0).cartesian(periodic), dcgn::Error::badCommunicator);
  });
  expectNull(dcgn::StreamComm(runtime.gpus().front(), nullptr).cartesian(periodic, {1, 1, 1}),
             dcgn::Error::badExtents);
  expectNull(Mesh(), dcgn::Error::none);
  failures.check();
}

TEST_CASE("the guide's halo fills the ghosts with the neighbours' columns") {
  dcgn::Runtime runtime(layout(GENERATE(1, 3), 0, 1));
  Failures failures;
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    constexpr int n = 5;
    const auto valueAt = [](int rank, int row, int x) { return 100.0 * rank + 10 * row + x; };
    std::vector<double> values(n * (n + 2));
    for (int i = 0; i < n * (n + 2); ++i) values[i] = valueAt(world.rank(), i / (n + 2), i % (n + 2));
    double* const u = values.data();
    const auto column = [](int x) { return dcgn::Subarray<2>{{n, n + 2}, {n, 1}, {0, x}}; };
    const dcgn::Cartesian<1> ring = world.cartesian({true});
    const int left = ring.neighbour(0, -1), right = ring.neighbour(0, 1);
    // [halo]
    const dcgn::Message sends[] = {{left, u, column(1), 0}, {right, u, column(n), 1}};
    const dcgn::Message receives[] = {{right, u, column(n + 1), 0}, {left, u, column(0), 1}};
    auto halo = world.exchange(sends, 2, receives, 2);
    // [end]
    halo.start();
    halo.wait();
    halo.release();
    for (int row = 0; row < n; ++row) {
      failures.expect(u[row * (n + 2)] == valueAt(left, row, n));
      failures.expect(u[row * (n + 2) + n + 1] == valueAt(right, row, 1));
    }
  });
  runtime.wait();
  failures.check();
}

TEST_CASE("bad-extents", "[.][fatal]") {
  dcgn::Runtime runtime(layout(4, 0, 1));
  run(runtime, [](auto& world) { world.cartesian(periodic, {0, 3, 0}); });
}

TEST_CASE("bad-stream-extents", "[.][fatal]") {
  dcgn::StreamComm(dcgn::Runtime(layout(0, 1, 1)).gpus().front(), nullptr).cartesian(periodic, {0, -1, 0});
}
