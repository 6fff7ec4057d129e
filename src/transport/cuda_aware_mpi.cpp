#include "transport/cuda_aware_mpi.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/log.hpp"
#include "base/per_thread.hpp"
#include "base/wait_report.hpp"

namespace dcgn::detail {
namespace {

/// How long the trial's kernel waits. A network of 1 GB/s needs a tenth of it.
constexpr std::chrono::milliseconds trialTime{50};

/// MPI picks its way for each kind apart.
enum Link { withinNode, betweenNodes };
constexpr std::array linkNames{"to this node's other processes", "to other nodes"};
using ByLink = std::array<bool, linkNames.size()>;

/// Open MPI and MPICH have the function, but not in every build.
bool saysCudaAware() {
  auto* const query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() != 0;
}

/// MPI can say yes while the transport below it has no CUDA support. It would then crash on device memory.
bool recognisesDeviceMemory(GpuDevice& gpu) {
  const Communicator self = Communicator::duplicate(MPI_COMM_SELF);
  const u64 token = 0x600dc0de;
  u64 echo = 0;
  const Allocation decoy = gpu.allocateDecoy(sizeof token);
  gpu.upload(decoy.get(), &token, sizeof token);
  checkMpi(MPI_Sendrecv(decoy.get(), sizeof token, MPI_BYTE, 0, 0, &echo, sizeof echo, MPI_BYTE, 0, 0,
                        self.handle(), MPI_STATUS_IGNORE),
           "MPI_Sendrecv");
  return echo == token;
}

/// The kinds of link by which the relay joins this process's slots with others.
ByLink linksInUse(const RankMap& ranks, int process,
                  const std::vector<std::unique_ptr<DomainMemory>>& domains) {
  ByLink used{};
  const std::vector<int>& starts = ranks.domainStarts();
  for (const auto& domain : domains)
    for (std::size_t i = 0; domain->onGpu() && i + 1 < starts.size(); ++i)
      if (const int other = ranks.processOf(starts[i]);
          other != process && ranks.isSlot(starts[i]) && domain->peerWith(starts[i]) == nullptr)
        used[ranks.nodeOf(other) == ranks.nodeOf(process) ? withinNode : betweenNodes] = true;
  return used;
}

bool holdsInAll(const Communicator& ring, bool holds) {
  int all = holds ? 1 : 0;
  checkMpi(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, ring.handle()), "MPI_Allreduce");
  return all != 0;
}

}  // namespace

CudaAwareMpi::CudaAwareMpi(const MpiSession& mpi, CudaAware setting, const RankMap& ranks,
                           const std::vector<std::unique_ptr<DomainMemory>>& domains)
    : setting_(setting), reaches_(mpi.world().size()) {
  const int me = mpi.world().rank();
  const ByLink used = linksInUse(ranks, me, domains);
  const auto refuseIfForced = [&](const std::string& obstacle) {
    if (setting == CudaAware::on && !obstacle.empty())
      throw std::runtime_error(fmt::format("--dcgn-cuda-aware on: {}. Or use auto", obstacle));
  };
  std::array<std::string, linkNames.size()> obstacles;
  mpi.together([&] {
    if (used != ByLink{}) obstacles.fill(checkProcess(domains));
    refuseIfForced(obstacles.front());
  });
  const bool isCandidate = staging_ != nullptr;

  ByLink proved{};
  if (!holdsInAll(mpi.world(), !isCandidate)) {
    // A node's candidates form one ring. Those with the same place on their nodes form another.
    const std::vector<int> onNode = mpi.node().gatherOne(isCandidate ? 1 : 0);
    const std::array colours{ranks.nodeOf(me),
                             std::reduce(onNode.begin(), onNode.begin() + mpi.node().rank())};
    for (const Link link : {withinNode, betweenNodes}) {
      const bool tries = isCandidate && used[link];
      const Communicator ring = Communicator::split(mpi.world().handle(), tries ? 1 + colours[link] : 0);
      if (tries) obstacles[link] = checkRing(ring);
      proved[link] = tries && obstacles[link].empty();
      mpi.together([&] {
        if (tries && ring.size() > 1) refuseIfForced(obstacles[link]);
      });
    }
    const std::vector<ByLink> all = mpi.world().gatherOne(proved);
    for (int process = 0; process < mpi.world().size(); ++process) {
      const Link link = ranks.nodeOf(process) == ranks.nodeOf(me) ? withinNode : betweenNodes;
      reaches_[process] = process != me && proved[link] && all[process][link];
    }
  }
  if (proved == ByLink{}) staging_.reset();
  for (const Link link : {withinNode, betweenNodes})
    if (used[link])
      lines_.push_back(fmt::format(
          "large payloads {}: {}", linkNames[link],
          proved[link] ? "MPI gets device memory" : "staged in host memory, because " + obstacles[link]));
}

std::string CudaAwareMpi::checkProcess(const std::vector<std::unique_ptr<DomainMemory>>& domains) {
  if (setting_ == CudaAware::off) return "--dcgn-cuda-aware is off";
  if (!saysCudaAware())
    return "MPI says that it is not CUDA-aware; load one that is, with its CUDA support on";
  gpu_ = domains.back()->gpu();
  // Many versions of UCX serve only one device in a process.
  if (std::any_of(domains.begin(), domains.end(), [&](const auto& domain) {
        return domain->onGpu() && domain->gpu()->number() != gpu_->number();
      }))
    return "the process has several GPUs; run one process for each";
  try {
    const std::shared_ptr<void> current = gpu_->makeCurrent();
    if (!recognisesDeviceMemory(*gpu_))
      return "MPI takes device memory for host memory; check that UCX has CUDA support, and UCX_TLS allows "
             "it";
    gpu_->flushRemoteWrites();
    staging_ = gpu_->allocate(2 * stagingBytes);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return {};
}

void CudaAwareMpi::shift(const Communicator& ring, std::size_t bytes) const {
  const int count = static_cast<int>(bytes), size = ring.size();
  checkMpi(MPI_Sendrecv(outbound(), count, MPI_BYTE, (ring.rank() + 1) % size, 0, inbound(), count, MPI_BYTE,
                        (ring.rank() + size - 1) % size, 0, ring.handle(), MPI_STATUS_IGNORE),
           "MPI_Sendrecv");
  flushReceived();
}

// This also has MPI register all of the staging, which it could not do later without CUDA.
bool CudaAwareMpi::shiftsRightBytes(const Communicator& ring) const {
  std::vector<u32> sent(stagingBytes / sizeof(u32)), received(sent.size());
  std::iota(sent.begin(), sent.end(), 1);
  gpu_->upload(outbound(), sent.data(), stagingBytes);
  gpu_->upload(inbound(), received.data(), stagingBytes);
  shift(ring, stagingBytes);
  hostRead(received.data(), inbound(), stagingBytes);
  return received == sent;
}

std::string CudaAwareMpi::checkRing(const Communicator& ring) try {
  if (ring.size() == 1) return "no process there can take part in a trial";
  const std::shared_ptr<void> current = gpu_->makeCurrent();
  if (!holdsInAll(ring, shiftsRightBytes(ring))) return "MPI delivers wrong bytes from device memory";
  if (holdsInAll(ring, setting_ == CudaAware::on)) return {};
  const auto trial = [&] {
    checkMpi(MPI_Barrier(ring.handle()), "MPI_Barrier");
    shift(ring, leastBytes);
    shift(ring, mostBytes);
  };
  trial();  // MPI may set up each size at its first use
  if (!holdsInAll(ring, gpu_->endsBehindWaitingKernel(trial, trialTime)))
    return "a waiting kernel can hold up MPI's copies, as without GPUDirect RDMA";
  return {};
} catch (const std::exception& error) {
  // The ring's other processes are waiting for this one, so the job cannot end together.
  printError(
      fmt::format("Runtime: trying MPI with device memory on {}: {}. --dcgn-cuda-aware off does without",
                  thisHost(), error.what()));
  exitJob(EXIT_FAILURE);
}

void CudaAwareMpi::prepareThread() const {
  if (isUsed()) ofThisThread<std::shared_ptr<void>>() = gpu_->makeCurrent();
}

}  // namespace dcgn::detail
