// The latency of puts and gets, between the first rank and the last.
#pragma once

#include "harness/repeat.hpp"

namespace bench {

/// Every rank plays, since making a window is collective. The others have no elements in it.
struct WindowAccess {
  enum class Kind { putSignal, get };

  static constexpr int mostThreads = 1024;

  Kind kind;
  std::size_t bytes;

  Needs needs(int rank, int size) const {
    return {true, rank == 0, bytesOf(rank, size), bytesOf(rank, size)};
  }

  template <class Comm>
  DCGN_INLINE void play(const Comm& world, const Seat& seat) const {
    const auto window = world.template window<char>(bytesOf(world.rank(), world.size()));
    if (kind == Kind::get)
      gets(world, seat, window);
    else if (isAtAnEnd(world.rank(), world.size()))
      pingPong(world, seat, window);
    window.release();
  }

 private:
  static DCGN_INLINE bool isAtAnEnd(int rank, int size) { return rank == 0 || rank == size - 1; }
  DCGN_INLINE std::size_t bytesOf(int rank, int size) const { return isAtAnEnd(rank, size) ? bytes : 0; }

  /// The last rank checks before it answers, since the answer lets the next put overwrite its window.
  template <class Comm, class Window>
  DCGN_INLINE void pingPong(const Comm& world, const Seat& seat, const Window& window) const {
    const int rank = world.rank(), peer = world.size() - 1 - rank;
    char* const out = seat.out;
    std::uint64_t round = 0;
    repeat(world, seat, [&](const auto& payloads) {
      payloads.fill(out, bytes, messageOf(rank));
      if (rank < peer) window.putSignal(peer, 0, out, bytes, 0);
      window.waitSignal(0, ++round);
      payloads.verify(window.data(), bytes, messageOf(peer));
      if (rank > peer) window.putSignal(peer, 0, out, bytes, 0);
    });
  }

  /// The owner takes no part in a get, so only fences keep a checked round's bytes in place for it.
  template <class Comm, class Window>
  DCGN_INLINE void gets(const Comm& world, const Seat& seat, const Window& window) const {
    const int rank = world.rank(), owner = world.size() - 1;
    char* const in = seat.in;
    repeat(world, seat, [&](const auto& payloads) {
      if (rank == owner) payloads.fill(window.data(), bytes, messageOf(owner));
      if (payloads.checks()) window.fence();
      if (rank == 0) {
        window.get(owner, 0, in, bytes);
        payloads.verify(in, bytes, messageOf(owner));
      }
      if (payloads.checks()) window.fence();
    });
  }
};

}  // namespace bench
