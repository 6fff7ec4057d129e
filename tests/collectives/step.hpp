// The serial model of one collective: which parts a rank's buffers have, and who sends how much to whom.
// It all follows from a seed, so a rank works out its own result without storing anyone's input.
#pragma once

#include <cstddef>
#include <cstdint>

#include "collectives/calls.hpp"

namespace ranks::collectives {

enum class Side { in, out };

// What a buffer holds for or from one peer. Lengths are in elements.
struct Part {
  int peer;
  std::size_t gap;  // before it
  std::size_t count;
  std::uint32_t seed;  // names the contents; sender and receiver get the same
};

struct Step {
  Call call{};
  std::uint32_t seed = 0;  // the same on all ranks of the communicator, and on no others
  int me = 0;
  int size = 0;
  int root = 0;
  std::size_t count = 0;  // in a V form, the most for one part
  std::size_t elementBytes = 1;
  bool affine = false;
  bool inPlace = false;  // on the ranks where MPI allows it
  bool nulls = false;    // a buffer that is not used is nullptr
  // For the V forms.
  bool sparse = false;       // many parts are empty or short, and some ranks exchange nothing
  bool shuffled = false;     // the parts are not in rank order
  bool evenInPlace = false;  // of an allToAll's ranks, which MPI does not allow
  std::size_t gap = 0;

  DCGN_RANK bool hasOneBuffer() const {
    return isBroadcast(call) || (inPlace && (me == root || !(isGather(call) || isScatter(call))));
  }

  DCGN_RANK bool hasPartPerRank(Side side) const {
    return isAllToAll(call) || (side == Side::in ? isScatter(call) || call == Call::reduceScatter
                                                 : isGather(call) || isAllGather(call));
  }

  DCGN_RANK int parts(Side side) const {
    const bool rootsOnly = side == Side::in ? isScatter(call) : isGather(call) || isReduce(call);
    if (isBarrier(call) || (rootsOnly && me != root)) return 0;
    return hasPartPerRank(side) ? size : 1;
  }

  // Positions follow the order in memory.
  DCGN_RANK Part partAt(Side side, int position) const {
    const int peer = hasPartPerRank(side) ? peerAt(side, position) : root;
    const int from = side == Side::in ? me : peer;
    const int to = isBroadcast(call) || isAllGather(call) ? 0 : side == Side::in ? peer : me;
    const bool spaced = isV(call) && hasPartPerRank(side) && position % 3 != 2;
    return {peer, spaced ? gap : 0, countBetween(from, to), draw(draw(seed, from), to)};
  }

  DCGN_RANK bool getsResult() const {
    if (call == Call::exclusiveScan) return me != 0;
    return parts(Side::out) != 0 && !(isScatter(call) && hasOneBuffer());
  }

  // This rank's result folds that many ranks' inputs, starting at this element.
  DCGN_RANK int ranksFolded() const {
    return call == Call::scan ? me + 1 : call == Call::exclusiveScan ? me : size;
  }
  DCGN_RANK std::size_t firstFolded() const { return call == Call::reduceScatter ? me * count : 0; }

 private:
  // Each rank has its own order, as MPI allows. The factor is a prime above any size here.
  DCGN_RANK int peerAt(Side side, int position) const {
    if (!isV(call) || !shuffled) return position;
    const std::uint32_t turn = draw(seed + (side == Side::in && !inPlace ? 1 : 2), me) % 10'000;
    return static_cast<int>((position * 7'919U + turn) % size);
  }

  DCGN_RANK bool isSilent(int rank) const { return sparse && draw(seed + 3, rank) % 4 == 0; }

  DCGN_RANK std::size_t countBetween(int from, int to) const {
    if (!isV(call)) return count;
    if (!isAllToAll(call)) from = to = isScatter(call) ? to : from;
    // In place, what two ranks swap has one length.
    const bool isMutual = evenInPlace ? from % 2 == 0 || to % 2 == 0 : inPlace;
    const std::uint32_t bits =
        isMutual ? draw(draw(seed + 4, smaller(from, to)), larger(from, to)) : draw(draw(seed + 4, from), to);
    if (isSilent(from) || isSilent(to) || (sparse && bits % 3 == 0)) return 0;
    // Beside long parts, short ones travel between processes in another way.
    if (sparse && bits % 6 == 1) return smaller<std::size_t>(count, (1U << (bits >> 28)) / elementBytes);
    return count - count / 2 * (bits >> 30) / 3;
  }
};

// No bytes, both sides of each threshold of the library, between them, and all that there is room for.
constexpr int lengthClasses = 8;

DCGN_RANK inline std::size_t drawCount(int lengthClass, std::size_t elementBytes, std::size_t most,
                                       std::uint32_t bits) {
  const auto around = [&](std::size_t bytes) { return bytes / elementBytes + bits % 3 - 1; };
  std::size_t count = 0;
  switch (lengthClass % lengthClasses) {
    case 0: return 0;
    case 1: count = 1 + bits % 3; break;
    case 2: count = around(16 * 1024); break;
    case 3: count = around(bits % 2 == 0 ? 32 : 64); break;
    case 4: count = around(256 * 1024); break;
    case 5: count = around(bits % 4 == 0 ? 8192 : bits % 2 == 0 ? 1024 : 4096); break;
    case 6: count = (40 + bits % 9'000) / elementBytes; break;
    default: count = most + 1; break;
  }
  return count <= most ? count : most - bits % (most / 4 + 1);
}

// Neither buffer of the step takes more than `maxBytes`.
RANK_FUNCTION inline Step drawStep(Call call, std::uint32_t seed, int me, int size, int lengthClass,
                                   std::size_t maxBytes) {
  Step step{call, seed, me, size};
  const std::uint32_t choices = draw(~seed, 0);
  const std::size_t room =
      maxBytes / (step.hasPartPerRank(Side::in) || step.hasPartPerRank(Side::out) ? size : 1);
  step.root = static_cast<int>(draw(~seed, 1) % size);
  step.affine = (choices & 1) != 0 && !(reduces(call) && isNonblocking(call)) &&
                room >= (isV(call) ? 2 : 1) * sizeof(Affine);
  step.elementBytes = step.affine ? sizeof(Affine) : reduces(call) ? sizeof(double) : 1;
  step.inPlace = (choices & 2) != 0;
  step.nulls = (choices & 4) != 0;
  step.sparse = (choices & 8) != 0;
  step.shuffled = (choices & 16) != 0;
  step.gap = isV(call) && (choices & 32) != 0 ? 1 : 0;

  std::size_t most = room / step.elementBytes - step.gap;
  // Checking an element of a reduction takes a pass over the ranks.
  if (reduces(call)) most = smaller<std::size_t>(most, 2'000'000 / size);
  step.count = drawCount(lengthClass, step.elementBytes, most, draw(~seed, 2));
  return step;
}

}  // namespace ranks::collectives
