#include "mock_gpu/team.hpp"
#include "movers/platform.hpp"

namespace movers {

std::shared_ptr<Word> allocate(const dcgn::Gpu& /*gpu*/, std::size_t words) {
  return {static_cast<Word*>(dcgn::test::allocate(dcgn::test::Memory::device, words * sizeof(Word))),
          dcgn::test::release};
}

void launch(dcgn::Gpu& gpu, Room room, const Exchange& exchange) {
  const auto body = [given = exchange](dcgn::test::TeamComm& world) {
    Exchange own = given;
    // As on a GPU, the system knows nothing of this memory.
    std::vector<Word> heap(own.buffers == nullptr && world.leader() ? 2 * own.words + 1 : 0);
    if (own.buffers == nullptr) own.buffers = world.combine(heap.data(), [](Word* a, Word*) { return a; });
    run(world, own);
    world.sync();
  };
  room == Room::left ? dcgn::test::launchTeams(gpu, 2, body) : dcgn::test::fillWithTeams(gpu, 2, body);
}

std::shared_ptr<void> blockQueues(const dcgn::Gpu& /*gpu*/) {
  dcgn::test::blockQueues(true);
  return {nullptr, [](void*) { dcgn::test::blockQueues(false); }};
}

}  // namespace movers
