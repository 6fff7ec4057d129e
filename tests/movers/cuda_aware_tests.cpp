// When MPI gets device memory. The mock GPU's is host memory, so any MPI can play one that is CUDA-aware.
#include <mpi.h>

#include <atomic>

#include "catch.hpp"
#include "mock_gpu/team.hpp"
#include "movers/platform.hpp"

namespace movers {
namespace {

/// Its last chunk is too short for MPI's way with device memory.
constexpr std::size_t wholeBytes = 4 << 20, restBytes = 12, words = (wholeBytes + restBytes) / sizeof(Word);

std::atomic<bool> mpiSaysAware{false}, mpiSawProgramsBuffer{false};
std::atomic<const Word*> programsBuffers{nullptr};

void noteBuffer(const void* address) {
  const Word* const start = programsBuffers;
  if (start != nullptr && address >= start && address < start + 2 * words) mpiSawProgramsBuffer = true;
}

struct Outcome {
  std::string description;
  std::size_t throughHost;
};

Outcome swapLargeMessages(dcgn::CudaAware setting, bool isAware, bool usesQueues) {
  mpiSaysAware = isAware;
  dcgn::test::letMpiUseQueues(usesQueues);
  dcgn::Config config;
  config.cpuRanks = 0;
  config.gpuIds = {0};
  config.cudaAware = setting;
  dcgn::Runtime runtime(config);
  REQUIRE(runtime.size() == 2);
  dcgn::Gpu& gpu = runtime.gpus().front();
  const std::shared_ptr<Word> buffers = allocate(gpu, 2 * words + 1);
  programsBuffers = buffers.get();
  const auto swap = [&](Word* memory, Room room, Style style) {
    launch(gpu, room, {1 - gpu.firstRank(), memory, words, style});
    runtime.wait();
  };
  swap(buffers.get(), Room::none, Style::blocking);
  Outcome outcome{runtime.describe(), gpu.moved().throughHost};
  for (const Style style : {Style::waited, Style::abandoned, Style::collected})
    swap(buffers.get(), Room::left, style);
  swap(nullptr, Room::left, Style::waited);
  programsBuffers = nullptr;
  CHECK_FALSE(mpiSawProgramsBuffer);
  return outcome;
}

void checkStaged(const Outcome& outcome, const std::string& reason) {
  CHECK(outcome.description.find("staged in host memory, because " + reason) != std::string::npos);
  CHECK(outcome.throughHost == 2 * (wholeBytes + restBytes));
}

void checkHandedToMpi(const Outcome& outcome) {
  CHECK(outcome.description.find("MPI gets device memory") != std::string::npos);
  CHECK(outcome.throughHost == 2 * restBytes);
}

}  // namespace

TEST_CASE("cuda-aware: by default MPI gets device memory only if no waiting kernel can hold it up") {
  checkHandedToMpi(swapLargeMessages(dcgn::CudaAware::automatic, true, false));
  checkStaged(swapLargeMessages(dcgn::CudaAware::automatic, true, true), "a waiting kernel can hold up");
  checkStaged(swapLargeMessages(dcgn::CudaAware::automatic, false, false), "MPI says that it is not");
}

TEST_CASE("cuda-aware: the setting forces either way, and one process's refusal holds for both") {
  checkHandedToMpi(swapLargeMessages(dcgn::CudaAware::on, true, true));
  int process = 0;
  REQUIRE(MPI_Comm_rank(MPI_COMM_WORLD, &process) == MPI_SUCCESS);
  checkStaged(
      swapLargeMessages(process == 0 ? dcgn::CudaAware::off : dcgn::CudaAware::automatic, true, false),
      process == 0 ? "--dcgn-cuda-aware is off" : "no process there");
}

}  // namespace movers

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): MPI's
extern "C" {

int MPIX_Query_cuda_support() { return movers::mpiSaysAware ? 1 : 0; }

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  movers::noteBuffer(data);
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* request) {
  movers::noteBuffer(data);
  return PMPI_Irecv(data, count, type, from, tag, comm, request);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
