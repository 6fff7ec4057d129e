// What the ranks do in each scene.
#pragma once

#include <csignal>
#include <dcgn/dcgn.hpp>
#include <thread>

// clang-format off
#define HANGS_SCENES(X)                                                                               \
  X(ring) X(sendFirst) X(wrongTag) X(wrongCommunicator) X(lastLeaves) X(leavesWork) X(reversed)       \
  X(computes) X(computesLong) X(passesSlowly) X(launchesLate) X(frees) X(usesCuda) X(ssendFirst) X(trickles)\
  X(asked) X(interrupted) X(firstStops) X(lastStops) X(dies) X(strays) X(exhausts) X(awaitsLast) X(runsOn) \
  X(returnsEarly) X(leaderAlone) X(leaderFirst) X(leaderSyncs) X(warpSyncs) X(peersDiffer) X(blocksReturn)         \
  X(countsDiffer) X(leavesReceive) X(leavesSend) X(leavesCollective) X(stopsAtEnd)
// clang-format on

namespace hangs {

enum class Scene {
#define HANGS_ENUMERATOR(scene) scene,
  HANGS_SCENES(HANGS_ENUMERATOR)
#undef HANGS_ENUMERATOR
};

constexpr std::size_t largeBytes = 64 << 20, pastAllMemory = std::size_t{1} << 47;

/// Long enough for the search for deadlock to have all its rounds.
constexpr std::int64_t longMilliseconds = 5500;

/// Outside the library.
DCGN_RANK inline void compute(std::int64_t milliseconds) {
  for (const std::int64_t start = dcgn::nanoseconds();
       dcgn::nanoseconds() - start < milliseconds * 1'000'000;) {
#ifndef __CUDA_ARCH__
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
#endif
  }
}

DCGN_RANK inline void die() {
#ifdef __CUDA_ARCH__
  __trap();
#else
  static_cast<void>(std::raise(SIGKILL));
#endif
}

/// Rank 0 makes the mistake. Returns false for another scene.
template <class Comm>
DCGN_RANK bool misuse(Comm& world, Scene scene, char* large) {
  const int thread = world.threadRank(), threads = world.threadCount(), last = world.size() - 1;
  if (scene < Scene::returnsEarly) return false;
  char local[64] = {};
  if (world.rank() != 0) {
    world.recv(0, large + 4096, 4096);
  } else if (scene == Scene::leavesReceive) {
    static_cast<void>(world.irecv(last, local, sizeof local));
    world.send(last, large, 8);
  } else if (scene == Scene::leavesSend) {
    static_cast<void>(world.issend(last, local, sizeof local));
  } else if (scene == Scene::leavesCollective) {
    static_cast<void>(world.iallReduce(local, local, sizeof local, dcgn::Sum{}));
    world.send(last, large, 8);
  } else if (scene == Scene::countsDiffer) {
    world.send(last, large, thread < dcgn::detail::lesser(32, threads - 1) ? 8 : largeBytes);
  } else {
    const int calling = scene == Scene::returnsEarly   ? threads - 1
                        : scene == Scene::blocksReturn ? threads / 2
                        : scene == Scene::peersDiffer  ? threads
                        : scene == Scene::warpSyncs    ? dcgn::detail::lesser(32, threads - 1)
                                                       : 1;
    if (thread < calling) world.send(scene == Scene::peersDiffer ? thread % 2 : last, large, 4096);
    if (scene == Scene::leaderFirst) world.barrier();
    if (scene == Scene::leaderSyncs || scene == Scene::warpSyncs) world.sync();
  }
  return true;
}

template <class Comm>
DCGN_RANK void play(Comm& world, Scene scene, char* large) {
  const int me = world.rank(), last = world.size() - 1, next = me == last ? 0 : me + 1;
  if (misuse(world, scene, large)) return;
  switch (scene) {
    case Scene::ring: world.recv(next, nullptr, 0, 7); break;
    case Scene::awaitsLast:
      if (me != last) world.recv(last, nullptr, 0, 7);
      break;
    case Scene::sendFirst: world.send(next, large, largeBytes); break;
    case Scene::ssendFirst: world.ssend(next, large, 8); break;
    case Scene::trickles: {
      constexpr int messages = 8;
      dcgn::Request requests[messages];
      for (dcgn::Request& request : requests) {
        if (me == 0) request = world.irecv(last, nullptr, 0);
        if (me == last) compute(500);
        if (me == last) world.send(0, nullptr, 0);
      }
      world.waitAll(requests, messages);
      break;
    }
    case Scene::wrongTag:
    case Scene::wrongCommunicator: {
      const Comm other = world.duplicate();
      if (me == 0)
        (scene == Scene::wrongTag ? world : other).send(last, nullptr, 0, scene == Scene::wrongTag ? 8 : 7);
      if (me == last) world.recv(0, nullptr, 0, 7);
      world.barrier();
      break;
    }
    case Scene::lastLeaves:
      if (me != last) world.broadcast(0, large, 1 << 20);
      break;
    case Scene::leavesWork:
      if (me == 0) world.send(last, &me, 1, 8);
      if (me == 0) static_cast<void>(world.irecv(last, nullptr, 0, 9));
      break;
    case Scene::dies:
    case Scene::strays:
    case Scene::exhausts:
      world.barrier();
      if (me == last && scene == Scene::dies) die();
      if (me == last && scene == Scene::strays) static_cast<volatile char*>(large)[pastAllMemory] = 1;
      if (me == last && scene == Scene::exhausts) world.sendRecvReplace(0, 0, large, pastAllMemory);
      world.barrier();
      break;
    case Scene::reversed:
      if (me != 0) world.send(0, &me, 1);
      for (int source = last, got = 0; me == 0 && source > 0; --source) {
        world.recv(source, &got, 1);
        if (got != source) world.abort(2);
      }
      break;
    case Scene::usesCuda:
      me == 0 ? world.send(1, large, largeBytes) : world.recv(0, large, largeBytes);
      break;
    case Scene::passesSlowly:
      // All ranks look blocked for most of the time, and never at once.
      for (int round = 0; round < 20; ++round) {
        if (me != 0) world.recv(me - 1, nullptr, 0);
        compute(150 / world.size());
        world.send(next, nullptr, 0);
        if (me == 0) world.recv(last, nullptr, 0);
      }
      break;
    case Scene::interrupted:
    case Scene::firstStops:
    case Scene::lastStops:
    case Scene::runsOn:
      for (;;) world.sendRecv(next, nullptr, 0, dcgn::anySource, nullptr, 0);
    case Scene::stopsAtEnd: return;
    default:
      if (me == 0) compute(scene == Scene::computesLong ? longMilliseconds : 2500);
      world.barrier();
  }
}

}  // namespace hangs
