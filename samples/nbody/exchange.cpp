#include "nbody/exchange.hpp"

#include <cstdint>

namespace samples {

std::vector<Swap> planSwaps(int rank, int ranks, int bodyCount) {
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
  std::vector<Swap> swaps;
  const auto ownGroup = static_cast<int>(((std::int64_t{rank + 1} << level) - 1) / ranks);
  for (int group = ownGroup; level > 0; --level, group /= 2) {
    const Share ours = ranksOf(group);
    const Share theirs = ranksOf(group ^ 1);
    if (theirs.count == 0) continue;

    // One group may have a rank more, which the other's first rank serves as well.
    const int place = rank - ours.first;
    const bool paired = place < theirs.count;
    swaps.push_back({theirs.first + (paired ? place : 0), paired, true, bodiesOf(ours), bodiesOf(theirs)});
    if (place == 0 && theirs.count > ours.count)
      swaps.push_back({theirs.first + ours.count, true, false, bodiesOf(ours), {}});
  }
  return swaps;
}

}  // namespace samples
