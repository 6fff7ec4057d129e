// Starts a runtime with the given flags, as a program would, and says what came of them.
#include <dcgn/mpi.hpp>
#include <iostream>
#include <numeric>

namespace {

std::string mpiVersion() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, text.find_first_of(std::string(",\n\0", 3)));
}

/// Process 0 gets all of them, in order.
std::string gather(const std::string& own, int processes) {
  const int length = static_cast<int>(own.size());
  std::vector<int> lengths(processes), starts(processes);
  MPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string all(starts.back() + lengths.back(), '\0');
  MPI_Gatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, 0,
              MPI_COMM_WORLD);
  return all;
}

int describe(int argc, char** argv) {
  const dcgn::Runtime runtime(MPI_COMM_WORLD, argc, argv);
  if (argc > 1) {
    if (runtime.process() == 0) std::cerr << "dcgn-info: unknown argument " << argv[1] << "; see --help\n";
    return 2;
  }
  const std::string processes = gather(runtime.describe(), runtime.processCount());
  if (runtime.process() == 0)
    std::cout << "DCGN " DCGN_VERSION_STRING "\nMPI: " << mpiVersion() << "\nranks: " << runtime.size()
              << ", processes: " << runtime.processCount() << "\n\n"
              << processes << "\nsettings of process 0\n"
              << runtime.describeSettings();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string first = argc > 1 ? argv[1] : "";
  if (first == "--version") {
    std::cout << DCGN_VERSION_STRING "\n";
    return 0;
  }
  if (first == "--help" || first == "-h") {
    std::cout << "Usage: [mpirun ...] dcgn-info [--version | FLAG...]\nShows the GPUs, routes, ranks, "
                 "threads and settings that a job gets with these flags.\n\n"
              << dcgn::flagsHelp();
    return 0;
  }
  // MPI's default handler ends the job if one of its calls fails.
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  const int status = describe(argc, argv);
  MPI_Finalize();
  return status;
}
