// Halos that are matched once, by an exchange, and the faces of an array with ghost cells.
#pragma once

#include <dcgn/message.hpp>

#include "patterns/everyday.hpp"

namespace bench {

/// A cube of doubles inside one layer of ghost cells. Its sides are numbered as the links of a 3-D torus are.
struct Cube {
  std::size_t edge;  ///< without the ghosts

  DCGN_INLINE std::size_t pitch() const { return edge + 2; }
  DCGN_INLINE std::size_t cells() const { return pitch() * pitch() * pitch(); }
  DCGN_INLINE std::size_t faceBytes() const { return edge * edge * sizeof(double); }
  DCGN_INLINE dcgn::Subarray<3> outermost(int side) const { return plane(side, side % 2 == 0 ? 1 : edge); }
  DCGN_INLINE dcgn::Subarray<3> ghosts(int side) const { return plane(side, side % 2 == 0 ? 0 : edge + 1); }

  /// What a cell holds once the faces have been swapped. Only the ghosts of a face have changed.
  DCGN_INLINE Word swapped(std::size_t cell, const Links& links, int round) const {
    int side = 0, ghostAxes = 0;
    std::size_t origin = cell, spacing = 1;
    for (int axis = 0; axis < 3; ++axis, spacing *= pitch()) {
      const std::size_t place = cell / spacing % pitch();
      if (place != 0 && place != edge + 1) continue;
      ++ghostAxes;
      side = 2 * axis + (place == 0 ? 0 : 1);
      origin = place == 0 ? cell + edge * spacing : cell - edge * spacing;
    }
    return ghostAxes == 1 ? wordOf(origin, messageOf(links.peer(side)), round)
                          : wordOf(cell, messageOf(links.rank), round);
  }

 private:
  DCGN_INLINE dcgn::Subarray<3> plane(int side, std::size_t place) const {
    const auto extent = [&](int axis) { return axis == side / 2 ? 1 : edge; };
    const auto start = [&](int axis) { return axis == side / 2 ? place : 1; };
    return {{pitch(), pitch(), pitch()}, {extent(2), extent(1), extent(0)}, {start(2), start(1), start(0)}};
  }
};

/// Making an exchange is collective, so no rank of the torus may be idle. A message's tag is the side by
/// which it leaves.
struct Halos {
  enum class Kind { buffersByExchange, facesByExchange, facesByRequests };

  static constexpr int mostThreads = Everyday::mostThreads;
  /// The cube lies past the backlog's word, and is aligned as an allocation of its own would be.
  static constexpr std::size_t cubeOffset = 256;

  Kind kind;
  Everyday torus;  ///< has the neighbours and the backlog, and a size that is 0 for faces
  Cube cube = {};

  Needs needs(int rank, int size) const {
    Needs all = torus.needs(rank, size);
    if (kind != Kind::buffersByExchange) all.outBytes = cubeOffset + cube.cells() * sizeof(double);
    return all;
  }

  template <class Comm>
  DCGN_INLINE void play(const Comm& world, const Seat& seat) const {
    const Links links = torus.linksOf(world.rank(), seat);
    const dcgn::Request firstHalf = torus.startBacklog(world, seat, links);
    auto* const array =
        reinterpret_cast<double*>(seat.out + (kind == Kind::buffersByExchange ? 0 : cubeOffset));
    if (kind == Kind::facesByRequests)
      repeatOnCube(world, seat, links, array, [&] { swapByRequests(world, links, array); });
    else
      playByExchange(world, seat, links, array);
    torus.finishBacklog(world, seat, links, firstHalf);
  }

 private:
  template <class Comm>
  DCGN_INLINE void playByExchange(const Comm& world, const Seat& seat, const Links& links,
                                  double* array) const {
    const auto halo = exchangeOf(world, links, array);
    const auto run = [&] {
      halo.start();
      halo.wait();
    };
    if (kind == Kind::facesByExchange)
      repeatOnCube(world, seat, links, array, run);
    else
      Everyday::repeatChecked(world, seat, links, run);
    halo.release();
  }

  template <class Comm>
  DCGN_INLINE auto exchangeOf(const Comm& world, const Links& links, double* array) const {
    dcgn::Message sends[Everyday::mostSides], receives[Everyday::mostSides];
    DCGN_NO_UNROLL
    for (int side = 0; side < links.count; ++side) {
      const int peer = links.peer(side);
      if (kind == Kind::facesByExchange) {
        sends[side] = {peer, array, cube.outermost(side), side};
        receives[side] = {peer, array, cube.ghosts(side), links.opposite(side)};
      } else {
        sends[side] = {peer, links.out(side), links.bytes, side};
        receives[side] = {peer, links.in(side), links.bytes, links.opposite(side)};
      }
    }
    return world.exchange(sends, links.count, receives, links.count);
  }

  template <class Comm>
  DCGN_INLINE void swapByRequests(const Comm& world, const Links& links, double* array) const {
    constexpr int sides = Everyday::mostSides;
    dcgn::Request requests[2 * sides];
    DCGN_NO_UNROLL
    for (int side = 0; side < sides; ++side)
      requests[side] = world.irecv(links.peer(side), array, cube.ghosts(side), links.opposite(side));
    DCGN_NO_UNROLL
    for (int side = 0; side < sides; ++side)
      requests[sides + side] = world.isend(links.peer(side), array, cube.outermost(side), side);
    world.waitAll(requests, 2 * sides);
  }

  /// A checked round verifies every cell, so it also finds a write outside the faces.
  template <class Comm, class Round>
  DCGN_INLINE void repeatOnCube(const Comm& world, const Seat& seat, const Links& links, double* array,
                                const Round& swap) const {
    char* const bytes = reinterpret_cast<char*>(array);
    repeat(world, seat, [&](const auto& payloads) {
      payloads.fill(bytes, cube.cells() * sizeof(double), messageOf(links.rank));
      swap();
      payloads.verifyEach(cube.cells(), [&](std::size_t cell, int round) {
        return reinterpret_cast<const Word*>(bytes)[cell] == cube.swapped(cell, links, round);
      });
    });
  }
};

}  // namespace bench
