// How every rank learns where all bodies are.
#pragma once

#include "nbody/nbody.hpp"

namespace samples {

/// Recursive doubling: groups of ranks pair off, swap all the bodies that they know, and merge. Unlike
/// allGatherV, it takes one exchange for each doubling and passes nothing through a root.
template <class Comm>
[[gnu::noinline]] DCGN_RANK void exchangeBodies(Comm& world, Body* bodies, int bodyCount) {
  const int ranks = world.size();
  if (ranks == 1) return world.sync();  // a message would have shown each thread what the others moved

  const auto bodiesOf = [&](Share group) {
    const int first = shareOf(group.first, ranks, bodyCount).first;
    return Share{first, shareOf(group.first + group.count, ranks, bodyCount).first - first};
  };
  int level = 0;
  while (1 << level < ranks) ++level;

  // There are 2^level groups, and each is two of the level before.
  const auto ranksOf = [&](int group) {
    const auto first = static_cast<int>(std::int64_t{ranks} * group >> level);
    return Share{first, static_cast<int>(std::int64_t{ranks} * (group + 1) >> level) - first};
  };
  const auto ownGroup = static_cast<int>(((std::int64_t{world.rank() + 1} << level) - 1) / ranks);
  for (int group = ownGroup; level > 0; --level, group /= 2) {
    const Share ours = ranksOf(group);
    const Share theirs = ranksOf(group ^ 1);
    if (theirs.count == 0) continue;

    const Share out = bodiesOf(ours);
    const Share in = bodiesOf(theirs);
    // One group may have a rank more, which the other's first rank serves as well.
    const int place = world.rank() - ours.first;
    if (place < theirs.count) {
      const int partner = theirs.first + place;
      world.sendRecv(partner, bodies + out.first, out.count, partner, bodies + in.first, in.count);
    } else {
      world.recv(theirs.first, bodies + in.first, in.count);
    }
    if (place == 0 && theirs.count > ours.count)
      world.send(theirs.first + ours.count, bodies + out.first, out.count);
  }
}

}  // namespace samples
