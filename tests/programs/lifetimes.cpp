// A Runtime's life beside MPI's and the program's own. The argument picks the arrangement.
#include <mpi.h>

#include <dcgn/dcgn.hpp>
#include <memory>
#include <string>

namespace {

std::unique_ptr<dcgn::Runtime> runtime;

void countRanks(dcgn::CpuComm& world) {
  int count = 1;
  world.allReduce(&count, &count, 1, dcgn::Sum{});
  if (count != world.size()) world.abort(2);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string arrangement = argc > 1 ? argv[1] : "global";
  const int wanted = arrangement == "single" ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
  int level = 0;
  if (arrangement != "global" && MPI_Init_thread(&argc, &argv, wanted, &level) != MPI_SUCCESS) return 1;
  runtime = std::make_unique<dcgn::Runtime>(argc, argv);
  runtime->launchCpu(countRanks);
  if (arrangement == "global") return 0;
  runtime->wait();
  if (arrangement != "early") runtime.reset();
  return MPI_Finalize() == MPI_SUCCESS ? 0 : 1;
}
