// Cannon's algorithm, for CPU ranks and slots alike.
#include "cannon/cannon.hpp"
#include "common/launch.cuh"

#ifdef __CUDACC__
#include "cannon/multiply_gpu.cuh"
#endif

namespace samples {

namespace {

/// A block of A or of B, and room for the one that replaces it.
struct Operand {
  float* held;
  float* next;
  bool moves = false;
  dcgn::Request requests[2] = {};
};

// These two are not inlined: what they kept in registers from step to step, the multiplication would lack.

template <class Comm>
[[gnu::noinline]] DCGN_RANK void startRotation(Comm& world, const CannonTask& task, int step,
                                               Operand (&operands)[2]) {
  const std::size_t count = task.blocks.elements();
  const Rotation rotations[] = {task.leftwards(world.rank(), step), task.upwards(world.rank(), step)};
  for (int tag = 0; tag < 2; ++tag) {
    Operand& operand = operands[tag];
    operand.moves = step < task.side && rotations[tag].to != world.rank();
    if (operand.moves) operand.requests[0] = world.isend(rotations[tag].to, operand.held, count, tag);
  }
  for (int tag = 0; tag < 2; ++tag) {
    Operand& operand = operands[tag];
    if (!operand.moves) continue;
    // A slot matches only inside its calls. After the probe the receive matches at once, and so the block
    // travels during the multiplication.
    world.probe(rotations[tag].from, tag);
    operand.requests[1] = world.irecv(rotations[tag].from, operand.next, count, tag);
  }
}

template <class Comm>
[[gnu::noinline]] DCGN_RANK void finishRotation(Comm& world, Operand (&operands)[2]) {
  for (Operand& operand : operands) {
    if (!operand.moves) continue;
    world.waitAll(operand.requests, 2);
    operand = {operand.next, operand.held};
  }
}

}  // namespace

template <class Comm>
DCGN_RANK void CannonTask::operator()(Comm& world, Progress progress) const {
  Operand operands[] = {{blocks.a, spares[0]}, {blocks.b, spares[1]}};
  startRotation(world, *this, 0, operands);
  for (int step = 0; step < side; ++step) {
    finishRotation(world, operands);
    startRotation(world, *this, step + 1, operands);
    const Blocks held{operands[0].held, operands[1].held, blocks.c, blocks.edge};
#ifdef __CUDA_ARCH__
    // Processes that share a GPU share its instruction caches, which an unrolled loop for each would
    // overflow.
    multiplyOnGpu<1>(held, held.edge, step > 0, world.threadRank() / blockThreads,
                     world.threadCount() / blockThreads, progress.part(step, side));
#else
    multiplyOnCpu(held, step > 0, progress.part(step, side));
#endif
  }
}

template double Job::measure(const std::vector<CannonTask>&, const std::function<void()>&);

}  // namespace samples
