#include "hangs/slots.hpp"
#include "mock_gpu/team.hpp"

namespace hangs {

void launchOnSlots(dcgn::Gpu& gpu, Scene scene, const std::string& /*kind*/) {
  static auto* const large = static_cast<char*>(dcgn::test::allocate(dcgn::test::Memory::device, largeBytes));
  dcgn::test::launchTeams(gpu, 2, [scene](dcgn::test::TeamComm& world) { play(world, scene, large); });
}

std::thread useGpuMeanwhile(dcgn::Gpu& /*gpu*/, Scene scene) {
  if (scene == Scene::frees) dcgn::test::blockQueues(true);
  return {};
}

}  // namespace hangs
