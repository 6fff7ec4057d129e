// CUDA and MPI as they are used without DCGN: a kernel ends, the host sends, and the other host launches.
#include "baselines/gpu.hpp"
#include "baselines/mpi_comm.hpp"
#include "baselines/pass_kernel.hpp"
#include "patterns/ping_pong.hpp"
#include "support/cuda_aware.hpp"
#include "support/waiting_kernel.hpp"

namespace bench {
namespace {

enum class Way { staged, pinned, device, mpiAlone };

struct Variant {
  const char* test;
  const char* name;
  Way way;
};

constexpr Variant variants[] = {{"ping-pong", "staged", Way::staged},
                                {"ping-pong", "pinned", Way::pinned},
                                {"cuda-aware", "device", Way::device},
                                {"mpi-alone", "", Way::mpiAlone}};

class HostDriven {
 public:
  HostDriven(const Processes& processes, std::size_t mostBytes)
      : world_(processes),
        seating_(Memory::pinned, processes.rank()),
        device_(allocate(Memory::device, mostBytes + sizeof(Word))),
        original_(allocate(Memory::device, mostBytes + sizeof(Word))) {}

  /// The first rank's payload passes through both GPUs and comes back.
  Times play(Way way, std::size_t bytes, Rounds rounds) {
    const Seat& seat = *seating_.arrange({PingPong{bytes, 0}.needs(world_.rank(), 2)}, rounds);
    if (way == Way::mpiAlone) {
      // MPI may allocate or map memory for a first message, and either can wait for a running kernel.
      roundFromDevice(seat, bytes, false, Unchecked{});
      samples::whileKernelWaits(waiting_, [&] { playFromDevice(seat, bytes, false); });
    } else if (way == Way::device) {
      playFromDevice(seat, bytes, true);
    } else {
      playFromHost(seat, bytes, way == Way::staged);
    }
    return seating_.collect();
  }

 private:
  void playFromDevice(const Seat& seat, std::size_t bytes, bool launches) const {
    repeat(world_, seat, [&](const auto& payloads) { roundFromDevice(seat, bytes, launches, payloads); });
  }

  /// MPI moves the payload, so the kernel does the least that it can. Only checks use the seat's buffers.
  template <class Payloads>
  void roundFromDevice(const Seat& seat, std::size_t bytes, bool launches, const Payloads& payloads) const {
    const int rank = world_.rank();
    char *const in = device_.get(), *const out = rank == 0 ? original_.get() : in;
    if (rank == 0 && payloads.checks()) {
      payloads.fill(seat.out, bytes, 0);
      stream_.copy(out, seat.out, bytes);
      stream_.finish();
    }
    if (rank == 1) world_.recv(0, in, bytes, 0);
    if (launches) {
      launchPass(out, out, 1, stream_.get());
      stream_.finish();
    }
    world_.send(1 - rank, out, bytes, 0);
    if (rank == 0) world_.recv(1, in, bytes, 0);
    if (payloads.checks()) {
      stream_.copy(seat.in, in, bytes);
      stream_.finish();
      payloads.verify(seat.in, bytes, 0);
    }
  }

  void playFromHost(const Seat& seat, std::size_t bytes, bool staged) const {
    const int rank = world_.rank();
    repeat(world_, seat, [&](const auto& payloads) {
      if (rank == 0)
        payloads.fill(seat.in, bytes, 0);
      else
        world_.recv(0, seat.in, bytes, 0);
      if (staged)
        throughCopies(seat, bytes);
      else
        inPlace(seat, bytes);
      stream_.finish();
      world_.send(1 - rank, seat.out, bytes, 0);
      if (rank == 0) world_.recv(1, seat.in, bytes, 0);
      payloads.verify(seat.in, bytes, 0);
    });
  }

  /// The copies move the payload, so the kernel does the least that it can.
  void throughCopies(const Seat& seat, std::size_t bytes) const {
    stream_.copy(device_.get(), seat.in, bytes, cudaMemcpyHostToDevice);
    launchPass(device_.get(), device_.get(), 1, stream_.get());
    stream_.copy(seat.out, device_.get(), bytes, cudaMemcpyDeviceToHost);
  }

  /// A seat's buffers have room for a whole last word.
  void inPlace(const Seat& seat, std::size_t bytes) const {
    launchPass(seat.out, seat.in, std::max<std::size_t>(1, (bytes + sizeof(Word) - 1) / sizeof(Word)),
               stream_.get());
  }

  MpiComm world_;
  Seating seating_;
  std::shared_ptr<char> device_;
  std::shared_ptr<char> original_;  // apart from the echo, so that a lost echo fails the check
  GpuStream stream_, waiting_;
};

void measure(const Processes& processes, const Options& options, Report& report) {
  processes.require(2, "ping-pong");
  for (const Test& test : options.tests) {
    if (test.name != "ping-pong" && !samples::mpiIsCudaAware())
      throw Refusal(test.name + " needs a CUDA-aware MPI, and this one does not say that it is");
  }
  useGpu(processes);
  for (const Test& test : options.tests) {
    HostDriven ranks(processes, test.sizes.back());
    for (const Variant& variant : variants) {
      if (test.name != variant.test) continue;
      for (const std::size_t bytes : test.sizes) {
        const Times times = ranks.play(variant.way, bytes, options.rounds(bytes, PingPong::usualRounds));
        report.addLatency({test.name, variant.name}, bytes, times, 2);
      }
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const bench::Usage usage{
      "One-way latency from kernel to kernel when the hosts drive, and of a CUDA-aware MPI alone.",
      {"ping-pong", "cuda-aware", "mpi-alone"},
      8,
      16U << 20U};
  samples::keepStreamsApart();
  return bench::Processes::main(argc, argv, usage, bench::measure);
}
