// Buffers and tables in each kind of memory, and buffers of over 2 GiB.
#pragma once

#include "collectives/case_list.hpp"
#include "collectives/exercise.hpp"

namespace ranks::collectives {

// A CPU rank reaches device memory through messages to itself.
template <class Comm>
DCGN_RANK void copyMirror(Rank<Comm>& r, const Buffer& buffer, bool toDevice) {
  if (buffer.mirror == nullptr) return;
  constexpr std::size_t bytes = stackBytes + bufferOverhead;
  unsigned char* device = buffer.data - guardBytes;
  unsigned char* host = buffer.mirror - guardBytes;
  r.sendRecv(r.me, toDevice ? host : device, bytes, r.me, toDevice ? device : host, bytes);
}

// For at most 16 ranks. A note is 100 times the round plus the Call.
template <class Comm>
RANK_FUNCTION void memorySpaces(Rank<Comm>& r) {
  constexpr int spaces = 4;
  alignas(16) unsigned char inStorage[stackBytes + bufferOverhead];
  alignas(16) unsigned char outStorage[stackBytes + bufferOverhead];
  alignas(16) unsigned char tableStorage[tableBytes(16) + bufferOverhead];
  Workspace in[spaces];
  for (const Space space : {Space::own, Space::shared, Space::foreign}) {
    const bool readable = space != Space::foreign || r.world.slot() >= 0;
    in[static_cast<int>(space)] = {r.take(stackBytes, space), r.take(stackBytes, space),
                                   r.take(tableBytes(r.size), readable ? space : Space::own)};
  }
  in[static_cast<int>(Space::local)] = {r.onStack(inStorage), r.onStack(outStorage), r.onStack(tableStorage)};

  for (int index = 0; index < r.params.count * callCount; ++index) {
    const int round = index / callCount;
    const std::uint32_t seed = draw(r.params.seed, index);
    // First everything is in one space, from the last to the second. Then each rank draws its own.
    const std::uint32_t bits = draw(seed, r.me);
    const auto pick = [&](int shift) {
      return round < spaces - 1 ? spaces - 1 - round : (bits >> shift) % spaces;
    };
    const Workspace space{in[pick(0)].in, in[pick(8)].out, in[pick(16)].tables};
    const Exercise exercise(anyStep(r.world, static_cast<Call>(index % callCount), seed, stackBytes), space);
    r.note = 100 * round + index % callCount;

    const Arguments arguments = exercise.prepare(r);
    copyMirror(r, space.in, true);
    copyMirror(r, space.out, true);
    EXPECT_EQ(perform(r, r.world, arguments), dcgn::Error::none);
    copyMirror(r, space.in, false);
    copyMirror(r, space.out, false);
    exercise.verify(r);
  }
}

// In place, so that a rank needs one buffer. Each step fills most of it, and a note is the Call.
template <class Comm>
RANK_FUNCTION void hugeTotals(Rank<Comm>& r) {
  const Workspace space{{}, r.take(r.params.maxBytes), r.take(tableBytes(r.size))};
  for (const Call call : {Call::broadcast, Call::allReduce, Call::allToAll, Call::allGatherV}) {
    r.note = static_cast<int>(call);
    Step step{call, draw(r.params.seed, r.note), r.me, r.size, r.size - 1};
    step.inPlace = true;
    step.elementBytes = reduces(call) ? sizeof(double) : 1;
    step.count = r.params.maxBytes / step.elementBytes / step.parts(Side::out);
    if (isV(call)) {
      // Here it is the last offset that passes 2^31.
      step.gap = step.count - 1'001;
      step.count = 1'001;
    }
    play(r, r.world, step, space);
  }
}

}  // namespace ranks::collectives
