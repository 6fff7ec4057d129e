// How ranks, GPUs, CPUs and grids are divided.
#include "base/rank_map.hpp"
#include "bootstrap/affinity.hpp"
#include "catch.hpp"
#include "device/launch_geometry.hpp"

namespace dcgn::detail {
namespace {

/// An H100 running a kernel of 64 registers: 132 multiprocessors of 32 warps.
const KernelLimits h100{1024, 64, [](int threads) { return 132 * (32 / ((threads + 31) / 32)); }};

template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "accepted";
}

bool mentions(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

TEST_CASE("a grid fills its share of the GPU") {
  CHECK(planGeometry(perGrid(256), 1, h100, 1).blocks == 528);
  CHECK(planGeometry(perGrid(256), 64, h100, 1).blocks == 512);
  CHECK(planGeometry(perGrid(256), 1, h100, 4).blocks == 132);
  CHECK(planGeometry(perGrid(256, 3), 5, h100, 1).blocks == 15);
}

TEST_CASE("packed slots get idle threads only where no block size divides them") {
  for (const int slots : {1, 7, 4223, 4224}) CHECK(planGeometry(perWarp(), slots, h100, 1).blocks == slots);
  CHECK(planGeometry(perThread(), 3 * 4001, h100, 1).threads == 3);
  const LaunchGeometry prime = planGeometry(perThread(), 4229, h100, 1);
  CHECK(prime.blocks * prime.threads == 4230);
}

TEST_CASE("slots that cannot be resident are refused with the limit") {
  CHECK(mentions(refusal([] { planGeometry(perWarp(), 4225, h100, 1); }), "limit is 4224"));
  CHECK(mentions(refusal([] { planGeometry(perBlock(1024), 67, h100, 2); }), "limit is 66"));
  CHECK(mentions(refusal([] { planGeometry(perGrid(256, 265), 2, h100, 1); }), "limit is 1 "));
  CHECK(mentions(refusal([] { planGeometry(perGrid(256, 0), 2, h100, 1); }), "at least 1"));
  CHECK(mentions(refusal([] { planGeometry(perBlock(0), 2, h100, 1); }), "1 to 1024"));
}

TEST_CASE("the rank map skips processes that have no ranks") {
  const RankMap ranks({{2, 2, 3}, {0, 0, 1}, {0, 1, 4}});
  CHECK(ranks.domainStarts() == std::vector<int>{0, 2, 5, 8, 12});
  CHECK(ranks.processOf(7) == 0);
  CHECK(ranks.processOf(8) == 2);
  CHECK(ranks.describe(6) == "rank 6 (process 0, GPU 1, slot 1)");
}

TEST_CASE("a job has at most 2^30 ranks") {
  CHECK(RankMap({{1, 0, 1}, {0, 1, mostRanks - 1}}).size() == mostRanks);
  CHECK(mentions(refusal([] {
                   return RankMap({{2, 0, 1}, {0, 1, mostRanks - 1}});
                 }),
                 "more than 1073741824 ranks"));
}

TEST_CASE("GPUs are dealt out, and shared when there are too few") {
  using Requests = std::vector<GpuRequest>;
  using Devices = std::vector<int>;
  CHECK(dealGpus(Requests(2), 1, 8) == Devices{4, 5, 6, 7});
  CHECK(dealGpus(Requests(2), 1, 3) == Devices{1, 2});
  CHECK(dealGpus(Requests(4), 1, 2) == Devices{0});
  CHECK(dealGpus(Requests(4), 2, 2) == Devices{1});
  CHECK(dealGpus({{2, {}}, {2, {}}}, 1, 3) == Devices{2, 0});
  CHECK(dealGpus({{2, {}}, {1, {}}}, 1, 4) == Devices{2});
  CHECK(dealGpus({{1, {1}}, {}}, 1, 2) == Devices{0});
  CHECK(dealGpus({{}, {1, {}}, {0, {}}}, 0, 3) == Devices{1, 2});
}

TEST_CASE("processes get cores of their own, beside their GPUs") {
  const std::vector<Cpus> cores{{0, 4}, {1, 5}, {2, 6}, {3, 7}};
  const Cpus all{0, 1, 2, 3, 4, 5, 6, 7}, left{0, 1, 4, 5}, right{2, 3, 6, 7};
  const std::vector<CpuDemand> node{{all, right, 2}, {all, left, 2}};
  CHECK(planAffinity(cores, node, 0).threads == std::vector<Cpus>{{2, 6}, {3, 7}});
  CHECK(planAffinity(cores, node, 1).threads == std::vector<Cpus>{{0, 4}, {1, 5}});
  CHECK(planAffinity(cores, {{all, {}, 2}}, 0).threads == std::vector<Cpus>{{0, 1, 2, 4, 5, 6}, {3, 7}});
  CHECK_FALSE(planAffinity(cores, {{all, {}, 8}}, 0).crowded);

  const Affinity crowded = planAffinity(cores, {{all, {}, 5}, {all, {}, 4}}, 1);
  CHECK(crowded.crowded);
  CHECK(crowded.threads == std::vector<Cpus>(4, all));
}

}  // namespace
}  // namespace dcgn::detail
