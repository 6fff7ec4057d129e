#include "dcgn/runtime.hpp"

#include "diagnostics.hpp"
#include "process.hpp"

namespace dcgn {
namespace {

std::unique_ptr<detail::Process> start(int& argc, char** argv, const Config& defaults) {
  try {
    return std::make_unique<detail::Process>(argc, argv, defaults);
  } catch (const std::exception& error) {
    detail::printError(std::string("Runtime: ") + error.what());
    detail::exitJob(EXIT_FAILURE);
  }
}

}  // namespace

int visibleGpus() { return detail::gpuSystem().deviceCount(); }

Runtime::Runtime(int& argc, char** argv, const Config& defaults) : process_(start(argc, argv, defaults)) {}

Runtime::Runtime(const Config& defaults) {
  int none = 0;
  process_ = start(none, nullptr, defaults);
}

Runtime::~Runtime() = default;

int Runtime::size() const { return process_->ranks().size(); }

int Runtime::process() const { return process_->world().rank(); }

int Runtime::processCount() const { return process_->world().size(); }

int Runtime::firstRank() const { return process_->ranks().firstRank(process()); }

int Runtime::cpuRanks() const { return process_->cpuRanks(); }

std::vector<Gpu>& Runtime::gpus() { return process_->gpus(); }

void Runtime::enqueue(const std::function<void(CpuComm&)>& body) { process_->launchCpu(body); }

void Runtime::wait() { process_->wait(); }

}  // namespace dcgn
