#include "dcgn/runtime.hpp"

#include "base/log.hpp"
#include "base/settings.hpp"
#include "dcgn/mpi.hpp"
#include "device/nvtx_range.hpp"
#include "runtime/exiting.hpp"
#include "runtime/process.hpp"

namespace dcgn {

int visibleGpus() { return detail::gpuSystem().deviceCount(); }

Runtime::Runtime(int* argc, char** argv, const Config& defaults, const void* mpiComm) {
  int none = 0;
  detail::Signals::noteProgramsChoice();
  try {
    const detail::NvtxRange range("dcgn start-up");
    process_ = std::make_unique<detail::Process>(argc != nullptr ? *argc : none, argv, defaults,
                                                 static_cast<const MPI_Comm*>(mpiComm));
    constexpr int otherThreads = 8;
    detail::watchForExit(process_, process_->cpuRanks() + otherThreads);
  } catch (const std::exception& error) {
    detail::printError(std::string("Runtime: ") + error.what());
    detail::exitJob(EXIT_FAILURE);
  }
}

Runtime::Runtime(int& argc, char** argv, const Config& defaults) : Runtime(&argc, argv, defaults, nullptr) {}

Runtime::Runtime(const Config& defaults) : Runtime(nullptr, nullptr, defaults, nullptr) {}

Runtime::~Runtime() { detail::destroyUnlessGone(process_); }

int Runtime::size() const { return process_->ranks().size(); }

int Runtime::process() const { return process_->world().rank(); }

int Runtime::processCount() const { return process_->world().size(); }

int Runtime::processOf(int rank) const {
  return rank >= 0 && rank < size() ? process_->ranks().processOf(rank) : -1;
}

int Runtime::firstRank() const { return process_->ranks().firstRank(process()); }

int Runtime::cpuRanks() const { return process_->cpuRanks(); }

std::vector<Gpu>& Runtime::gpus() { return process_->gpus(); }

void Runtime::enqueue(const std::function<void(CpuComm&)>& body) { process_->launchCpu(body); }

AttachedComm Runtime::attach(int index) { return {*process_, index}; }

AttachedComm::AttachedComm(detail::Process& process, int index)
    : CpuComm(process.attach(index)), process_(process) {}

AttachedComm::~AttachedComm() {
  if (!detail::isForkedChild()) process_.detach();
}

std::string Runtime::describe() const { return process_->describe(); }

std::string Runtime::describeSettings() const { return detail::describeSettings(process_->config()); }

void Runtime::wait() { process_->wait(); }

MPI_Comm detail::DataflowAccess::communicator(const Runtime& runtime) {
  return runtime.process_->dataflow().handle();
}

void detail::DataflowAccess::askForGpus(Runtime& runtime) { runtime.process_->askForGpus(); }

}  // namespace dcgn
