// Mistakes that end the job, each made by rank 1. CMakeLists.txt has the messages.
#pragma once

#include "one_sided/cases/windows.hpp"

namespace ranks::one_sided {

template <class Comm>
RANK_FUNCTION void makeMistake(Rank<Comm>& r) {
  const auto mistake = static_cast<Mistake>(r.params.count);
  const auto makes = [&](Mistake which) { return r.me == 1 && mistake == which; };
  const Buffer out = r.take(64), in = r.take(64);
  dcgn::Message send{r.next, out.data, 8, 5}, receives[2] = {{r.previous, in.data, 8, 5}};
  if (makes(Mistake::noReceive)) receives[0] = {};
  if (makes(Mistake::noSend)) send = {};
  if (makes(Mistake::otherLength)) send = {r.next, out.data, 12, 5};
  if (makes(Mistake::overlap)) receives[1] = {r.previous, in.data + 7, 8, 6};
  if (makes(Mistake::outsideArray)) send = {r.next, out.data, dcgn::Subarray<2>{{8, 8}, {2, 4}, {0, 5}}, 5};
  const Runs<Comm> ring(r.world, &send, 1, receives, 2);
  if (makes(Mistake::neverStarts)) r.recv(0, nullptr, 0);
  ring.start();
  if (makes(Mistake::secondStart)) ring.start();
  ring.wait();
  ring.release();
  if (makes(Mistake::released)) ring.start();

  const Bytes<Comm> w(r.world, makes(Mistake::hugeWindow) ? std::size_t{1} << 47 : 16);
  if (makes(Mistake::outsideWindow)) w.put(0, 12, out.data, 8);
  if (makes(Mistake::neverSignals)) w.waitSignal(3, 1);
  w.release();
}

}  // namespace ranks::one_sided
