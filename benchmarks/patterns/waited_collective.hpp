// The collectives of collective.hpp in their nonblocking forms, each waited for at once.
#pragma once

#include "patterns/collective.hpp"

namespace bench {

/// Each is a test of collectiveTests after its first letter.
inline const std::vector<std::string> waitedTests{"iallreduce", "ibarrier",  "ibcast",
                                                  "ireduce",    "igather",   "iscatter",
                                                  "iallgather", "ialltoall", "ialltoallv"};

template <class Comm>
struct Waiting : Comm {
#define BENCH_WAITED(call)                               \
  template <class... Arguments>                          \
  DCGN_INLINE void call(Arguments... arguments) const {  \
    dcgn::Request request = Comm::i##call(arguments...); \
    Comm::wait(request);                                 \
  }
  BENCH_WAITED(barrier)
  BENCH_WAITED(broadcast)
  BENCH_WAITED(reduce)
  BENCH_WAITED(allReduce)
  BENCH_WAITED(gather)
  BENCH_WAITED(scatter)
  BENCH_WAITED(allGather)
  BENCH_WAITED(allToAll)
  BENCH_WAITED(allToAllV)
#undef BENCH_WAITED
};

struct WaitedCollective : Collective {
  template <class Comm>
  DCGN_INLINE void play(const Comm& world, const Seat& seat) const {
    Collective::play(Waiting<Comm>{world}, seat);
  }
};

}  // namespace bench
