// Runs the original and the port on one problem, and compares their answers and their times.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <dcgn/mpi.hpp>

#include "common/command_line.hpp"
#include "common/cuda_check.hpp"
#include "jacobi/field.hpp"

namespace jacobi {
namespace {

using samples::Stop;

/// The first round also warms up.
constexpr int rounds = 2;

struct Options {
  int size = 1024, iterations = 2000, digits = 9;
  bool verify = false;
};

std::optional<Stop> parse(const std::vector<char*>& arguments, Options& options) {
  samples::CommandLine line(
      "jacobi", "Solves Laplace's equation with plain MPI and CUDA, and again in one persistent kernel.");
  line.number("--size", options.size, 1, 100'000, "points along each side");
  line.number("--iterations", options.iterations, 1, 10'000'000, "the most iterations");
  line.number("--digits", options.digits, 0, 15, "stop once no point changes in this many decimal places");
  line.flag("--verify", options.verify, "compare with a solver on one CPU core too");
  return line.parse(arguments);
}

bool everywhere(bool holds) {
  int all = holds ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  return all != 0;
}

std::optional<Stop> checkMachine(dcgn::Runtime& runtime, const Options& options) {
  if (!everywhere(runtime.gpus().size() == 1))
    return Stop{"this sample needs a GPU, and only one, in each process"};
  if (!everywhere(runtime.size() == runtime.processCount()))
    return Stop{"each process is one rank; give it one slot, and no CPU ranks"};
  if (options.size < runtime.processCount()) return Stop{"each process needs a row; raise --size"};
  return std::nullopt;
}

struct Answer {
  int iterations = 0;
  double microsecondsEach = HUGE_VAL;
  std::vector<double> values;
};

template <class Solve>
void run(Field& field, Answer& answer, Solve solve) {
  field.reset();
  MPI_Barrier(MPI_COMM_WORLD);
  Result result = solve(field.strip());
  MPI_Allreduce(MPI_IN_PLACE, &result.seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  answer = {result.iterations, std::min(answer.microsecondsEach, result.seconds * 1e6 / result.iterations),
            field.values(result.iterations)};
}

bool matchesCpu(const Problem& problem, const Field& field, const Answer& answer) {
  int iterations = 0;
  const std::vector<double> all = solveOnCpu(problem, iterations);
  return iterations == answer.iterations &&
         std::equal(answer.values.begin(), answer.values.end(),
                    all.begin() + std::ptrdiff_t{field.firstRow()} * problem.size);
}

bool compare(dcgn::Runtime& runtime, const Options& options) {
  dcgn::Gpu& gpu = runtime.gpus().front();
  samples::check(cudaSetDevice(gpu.device()), "choosing the device");
  const Problem problem{options.size, options.iterations, std::pow(10.0, -options.digits)};
  Field field(problem, runtime.process(), runtime.processCount());
  Answer original, port;
  for (int round = 0; round < rounds; ++round)
    run(field, original, [](const Strip& strip) { return solveWithMpi(strip, MPI_COMM_WORLD); });
  for (int round = 0; round < rounds; ++round)
    run(field, port, [&](const Strip& strip) { return solveWithDcgn(strip, gpu); });
  const bool same = everywhere(port.iterations == original.iterations && port.values == original.values);
  const bool right = !options.verify || everywhere(matchesCpu(problem, field, port));
  if (runtime.process() != 0) return same && right;

  fmt::print("jacobi: {0} x {0} points, {1} process(es), {2} iterations\n", options.size,
             runtime.processCount(), original.iterations);
  fmt::print("rate: {:.1f} us an iteration with MPI, {:.1f} with DCGN: {:.2f} times as fast\n",
             original.microsecondsEach, port.microsecondsEach,
             original.microsecondsEach / port.microsecondsEach);
  fmt::print("{}\n",
             same ? "the port gives the original's answer, bit for bit" : "FAILED: the answers differ");
  if (options.verify)
    fmt::print("{}\n", right ? "verified against the CPU" : "FAILED: the CPU's answer differs");
  return same && right;
}

int play(int argc, char** argv) {
  dcgn::Config config;
  config.gpus = std::min(dcgn::visibleGpus(), 1);
  config.cpuRanks = 1 - config.gpus;  // an idle one lets --help and the refusals work without a GPU
  dcgn::Runtime runtime(MPI_COMM_WORLD, argc, argv, config);
  Options options;
  std::optional<Stop> stop = parse({argv, argv + argc}, options);
  if (!stop) stop = checkMachine(runtime, options);
  if (!stop) return compare(runtime, options) ? 0 : 1;
  if (runtime.process() == 0) stop->print();
  return stop->exitCode();
}

}  // namespace
}  // namespace jacobi

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  const int status = jacobi::play(argc, argv);
  MPI_Finalize();
  return status;
}
