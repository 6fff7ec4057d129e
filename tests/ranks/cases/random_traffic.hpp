// Plays the traffic of traffic_model.hpp, and checks every byte and the order.
//
// It cannot deadlock, even with no buffering. A rank blocks in its sends or in its receives, never both,
// and starts the other kind first. Blocking calls go in wave order or accept any message, so of all
// blocked calls, one of the earliest wave can always complete.
#pragma once

#include "ranks/cases/traffic_model.hpp"
#include "ranks/rank.hpp"

namespace ranks {

template <class Comm>
class TrafficPlayer {
 public:
  DCGN_RANK explicit TrafficPlayer(Rank<Comm>& rank) : r(rank), round_(rank.params, 0, rank.size) {
    for (int wave = 0; wave < waves; ++wave) {
      out_[wave] = r.take(r.params.maxBytes);
      in_[wave] = r.take(r.params.maxBytes);
    }
  }

  RANK_FUNCTION void play(int number) {
    r.note = number;
    round_ = TrafficRound(r.params, number, r.size);
    const std::uint32_t style = round_.choose(r.me, 0, 3);
    const bool blockingSends = style == 0;
    const bool blockingReceives = style == 1;
    planReceives(blockingReceives);
    if (!blockingSends) send(false);
    receive(blockingReceives);
    if (blockingSends) send(true);
    r.dawdle();
    complete();
    verify();
    if (round_.endsInBarrier()) r.barrier();
  }

 private:
  // Within one round a rank keeps to one of these, so that no receive takes what only another can.
  enum class Matching { inOrder, anything, reversed, byTag };

  struct Receive {
    int source;
    int tag;
    Buffer buffer;
  };

  RANK_FUNCTION void planReceives(bool blocking) {
    auto matching = static_cast<Matching>(round_.choose(r.me, 1, blocking ? 2 : 4));
    if (matching == Matching::anything && !round_.endsInBarrier()) matching = Matching::inOrder;
    count_ = 0;
    capacity_ = 0;
    for (int step = 0; step < waves; ++step) {
      const Message due = round_.dueTo(r.me, matching == Matching::reversed ? waves - 1 - step : step);
      if (!due.exists) continue;
      const bool wildSource = matching == Matching::anything || matching == Matching::byTag;
      const bool wildTag = matching == Matching::anything ||
                           (matching == Matching::inOrder && round_.choose(r.me, 10 + step, 2) == 0);
      receives_[count_++] = {wildSource ? +anySource : due.source, wildTag ? +anyTag : due.tag,
                             in_[step].shifted(round_.choose(r.me, 20 + step, 2) * due.offset)};
      capacity_ = larger(capacity_, due.bytes);
    }
    for (int i = 0; i < count_; ++i) r.clear(receives_[i].buffer, capacity_);
  }

  RANK_FUNCTION void send(bool blocking) {
    for (int wave = 0; wave < waves; ++wave) {
      const Message m = round_.sentBy(r.me, wave);
      if (!m.exists) continue;
      // A blocking send gives its buffer back, so the next one uses it again.
      const Buffer out = out_[blocking ? 0 : wave].shifted(m.offset);
      r.fill(out, {m.seed, m.bytes, m.bytes});
      r.dawdle();
      if (blocking) {
        m.synchronous ? r.ssend(m.target, out.data, m.bytes, m.tag)
                      : r.send(m.target, out.data, m.bytes, m.tag);
      } else {
        requests_[waves + wave] = m.synchronous ? r.issend(m.target, out.data, m.bytes, m.tag)
                                                : r.isend(m.target, out.data, m.bytes, m.tag);
      }
    }
  }

  RANK_FUNCTION void receive(bool blocking) {
    for (int i = 0; i < count_; ++i) {
      const Receive& plan = receives_[i];
      r.dawdle();
      if (!blocking) {
        requests_[i] = r.irecv(plan.source, plan.buffer.data, capacity_, plan.tag);
      } else if (round_.choose(r.me, 30 + i, 3) == 0) {
        const CommStatus found = r.probe(plan.source, plan.tag);
        statuses_[i] = r.recv(found.source, plan.buffer.data, found.bytes, found.tag);
      } else {
        statuses_[i] = r.recv(plan.source, plan.buffer.data, capacity_, plan.tag);
      }
    }
  }

  RANK_FUNCTION void complete() {
    // A loop of tests would keep a soak's long pause from looking like quiescence.
    const std::uint32_t way = round_.choose(r.me, 2, r.params.delays.pauseMilliseconds != 0 ? 2 : 3);
    if (way == 0) {
      CommStatus status;
      for (int i = 0; (i = r.waitAny(requests_, 2 * waves, &status)) >= 0;) statuses_[i] = status;
      return;
    }
    for (int i = 0; i < 2 * waves; ++i) {
      if (!requests_[i]) continue;
      if (way == 1) {
        statuses_[i] = r.wait(requests_[i]);
      } else {
        while (!r.test(requests_[i], &statuses_[i])) continue;
      }
    }
  }

  // MPI's rule: in posting order, each receive got the earliest message left from its source that fits.
  RANK_FUNCTION void verify() {
    bool taken[waves] = {};
    for (int i = 0; i < count_; ++i) {
      const Receive& plan = receives_[i];
      const int source = plan.source == anySource ? statuses_[i].source : plan.source;
      bool found = false;
      for (int wave = 0; wave < waves && !found; ++wave) {
        const Message due = round_.dueTo(r.me, wave);
        found =
            due.exists && !taken[wave] && due.source == source && (plan.tag == anyTag || plan.tag == due.tag);
        if (!found) continue;
        taken[wave] = true;
        EXPECT_STATUS(statuses_[i], due.source, due.tag, due.bytes);
        EXPECT_CONTENTS(plan.buffer, due.seed, due.bytes, capacity_);
        ++r.tally.verified;
      }
      EXPECT(found);
    }
  }

  Rank<Comm>& r;  // NOLINT(readability-identifier-naming): the checks use this name
  TrafficRound round_;
  Buffer out_[waves];
  Buffer in_[waves];
  Receive receives_[waves] = {};
  int count_ = 0;
  std::size_t capacity_ = 0;
  Request requests_[2 * waves];  // receives, then sends
  CommStatus statuses_[2 * waves];
};

template <class Comm>
RANK_FUNCTION void randomTraffic(Rank<Comm>& r) {
  TrafficPlayer<Comm> player(r);
  for (int round = 0; round < r.params.count; ++round) player.play(round);
}

}  // namespace ranks
