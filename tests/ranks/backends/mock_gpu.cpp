// Slots as teams of host threads, on the mock GPU.
#include <cstring>

#include "mock_gpu/team.hpp"
#include "ranks/backend.hpp"
#include "ranks/run_case.hpp"

namespace ranks {
namespace {

std::shared_ptr<void> allocateFake(dcgn::test::Memory memory, std::size_t bytes) {
  return {dcgn::test::allocate(memory, bytes), dcgn::test::release};
}

void launchTeams(dcgn::Gpu& gpu, const Task& task, int threads) {
  // More than a GPU has, to get past the largest bounce buffer.
  constexpr std::size_t sharedBytes = 600'000;
  std::shared_ptr<void> memory;
  if (task.params.usesShared) memory = allocateFake(dcgn::test::Memory::shared, sharedBytes * task.rankCount);

  dcgn::test::launchTeams(gpu, threads, [task, memory](dcgn::test::TeamComm& world) {
    SharedMemory shared;
    if (memory) {
      shared = {static_cast<unsigned char*>(memory.get()) + world.slot() * sharedBytes,
                sharedBytes,
                {world.threadRank(), world.threadCount(), true}};
    }
    runCase(world, task, shared);
  });
}

}  // namespace

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> all = {{"team", launchTeams, 2, {1, 3, 5}, pastAllThresholds}};
  return all;
}

bool isMockGpu() { return true; }

std::shared_ptr<void> allocate(const dcgn::Gpu& /*gpu*/, Memory memory, std::size_t bytes) {
  using Fake = dcgn::test::Memory;
  return allocateFake(memory == Memory::device   ? Fake::device
                      : memory == Memory::pinned ? Fake::pinned
                                                 : Fake::managed,
                      bytes);
}

void copy(const dcgn::Gpu& /*gpu*/, void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

std::optional<std::size_t> freeDeviceBytes(const dcgn::Gpu& /*gpu*/) { return std::nullopt; }

}  // namespace ranks
