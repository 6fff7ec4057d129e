// How every rank learns where all bodies are.
#pragma once

#include <vector>

#include "nbody/nbody.hpp"

namespace samples {

struct Swap {
  int partner;
  bool sends, receives;
  Share out, in;
};

/// Recursive doubling: groups of ranks pair off, swap all the bodies that they know, and merge. Unlike
/// allGatherV, it takes one exchange for each doubling and passes nothing through a root. It is planned once,
/// since its divisions would cost a slot microseconds in each step.
std::vector<Swap> planSwaps(int rank, int ranks, int bodyCount);

template <class Comm>
[[gnu::noinline]] DCGN_RANK void exchangeBodies(Comm& world, const NbodyTask& task) {
  if (task.swapCount == 0)
    return world.sync();  // a message would have shown each thread what the others moved
  for (int i = 0; i < task.swapCount; ++i) {
    const Swap swap = task.swaps[i];
    Body *const out = task.bodies + swap.out.first, *const in = task.bodies + swap.in.first;
    if (swap.sends && swap.receives) {
      world.sendRecv(swap.partner, out, swap.out.count, swap.partner, in, swap.in.count);
    } else if (swap.sends) {
      world.send(swap.partner, out, swap.out.count);
    } else {
      world.recv(swap.partner, in, swap.in.count);
    }
  }
}

}  // namespace samples
