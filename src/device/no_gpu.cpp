// The GPU system of a build without CUDA.
#include <stdexcept>

#include "device/gpu_system.hpp"

namespace dcgn::detail {
namespace {

class NoGpu final : public GpuSystem {
 public:
  int deviceCount() override { return 0; }
  std::string absence() override { return "DCGN was built without CUDA"; }
  GpuInfo describe(int /*device*/) override { throw std::runtime_error(absence()); }
  std::unique_ptr<GpuDevice> open(int /*device*/) override { throw std::runtime_error(absence()); }
  Allocation allocatePinned(int /*device*/, std::size_t /*bytes*/) override {
    throw std::runtime_error(absence());
  }
  Location locate(const void* /*address*/) override { return {}; }
  std::unique_ptr<Copier> makeCopier() override { throw std::runtime_error(absence()); }
  std::function<bool()> markDefaultStream(int /*device*/) override { return {}; }
  std::function<bool()> markAllStreams(int /*device*/) override { return {}; }
  int exportDmaBuf(int /*device*/, char* /*memory*/, std::size_t /*bytes*/) override {
    throw std::runtime_error(absence());
  }
};

}  // namespace

GpuSystem& gpuSystem() {
  static auto* const system = new NoGpu;  // a global Runtime outlives this file's statics
  return *system;
}

}  // namespace dcgn::detail
