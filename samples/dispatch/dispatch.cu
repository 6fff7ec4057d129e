// Tokens go to their experts and come back, on CPU ranks and slots alike.
#include "common/launch.cuh"
#include "dispatch/dispatch.hpp"

namespace samples {
namespace {

/// Stores `value(token, at)` at `place(token)[at]`, for all Features of that many tokens. A warp takes a
/// token.
template <class Comm, class Place, class Value>
DCGN_RANK void storeTokens(const Comm& world, const DispatchTask& task, int count, Place place, Value value) {
  constexpr int inFlight = 4;
  const int lanes = world.threadCount() < warpThreads ? 1 : warpThreads, length = task.tokenLength;
  for (int token = world.threadRank() / lanes; token < count; token += world.threadCount() / lanes) {
    Features* const to = place(token);
    for (int first = world.threadRank() % lanes; first < length; first += inFlight * lanes) {
      Features held[inFlight];
      for (int i = 0; i < inFlight; ++i)
        if (first + i * lanes < length) held[i] = value(token, first + i * lanes);
      for (int i = 0; i < inFlight; ++i)
        if (first + i * lanes < length) to[first + i * lanes] = held[i];
    }
  }
}

template <class Comm, class Place>
DCGN_RANK void copyTokens(const Comm& world, const DispatchTask& task, Place place) {
  storeTokens(world, task, task.tokenCount, place, [&](int token, int at) { return task.token(token)[at]; });
}

template <class Comm>
DCGN_RANK void runExpert(const Comm& world, const DispatchTask& task, int count) {
  const auto arrived = [&](int token) {
    return task.arrived + static_cast<std::size_t>(token) * task.tokenLength;
  };
  storeTokens(world, task, count, arrived, [&](int token, int at) {
    Features features = arrived(token)[at];
    for (float& value : features.values) value = transformed(value, world.rank());
    return features;
  });
}

template <class Comm, class Place>
DCGN_RANK void combineAnswers(const Comm& world, const DispatchTask& task, Place answerTo) {
  const auto own = [&](int token) { return task.token(token); };
  storeTokens(world, task, task.tokenCount, own, [&](int token, int at) {
    Features features = own(token)[at];
    const Features answer = answerTo(token)[at];
    for (int i = 0; i < 4; ++i) features.values[i] = combined(features.values[i], answer.values[i]);
    return features;
  });
}

/// Places the runs one after another. The offset past the last is their total.
template <class Comm>
DCGN_RANK void findOffsets(const Comm& world, Runs runs) {
  std::size_t sum = 0;
  for (int rank = world.threadRank(), counted = 0; rank <= world.size(); rank += world.threadCount()) {
    while (counted < rank) sum += runs.counts[counted++];
    runs.offsets[rank] = sum;
  }
}

template <class Comm>
DCGN_RANK void sendToExperts(const Comm& world, const DispatchTask& task) {
  world.allToAllV(task.sorted, task.sent.counts, task.sent.offsets, task.arrived, task.received.counts,
                  task.received.offsets);
}

template <class Comm>
DCGN_RANK void roundByCollectives(const Comm& world, const DispatchTask& task) {
  const Runs sent = task.sent, received = task.received;
  const auto sorted = [&](int token) { return task.sorted + task.places[token] * task.tokenLength; };
  copyTokens(world, task, sorted);

  // An expert learns only now how much each rank has for it.
  world.allToAll(sent.counts, received.counts, 1);
  findOffsets(world, received);

  sendToExperts(world, task);
  runExpert(world, task, static_cast<int>(received.offsets[world.size()] / task.tokenLength));
  world.allToAllV(task.arrived, received.counts, received.offsets, task.sorted, sent.counts, sent.offsets);
  combineAnswers(world, task, sorted);
}

/// It needs no sorting, since the host has told it where each token goes.
template <class Comm>
DCGN_RANK void storeAtExperts(const Comm& world, const DispatchTask& task) {
  copyTokens(world, task, [&](int token) { return task.homes[token].token; });
  world.barrier();
}

template <class Comm>
DCGN_RANK void roundByPlainStores(const Comm& world, const DispatchTask& task) {
  storeAtExperts(world, task);
  runExpert(world, task, task.arrivalCount);
  world.barrier();
  combineAnswers(world, task, [&](int token) { return task.homes[token].token; });
}

}  // namespace

template <class Comm>
DCGN_RANK void DispatchTask::operator()(Comm& world, Progress /*progress*/) const {
  const DispatchTask task = *this;  // so that a store to a token cannot change it
  for (int round = 0; round < task.rounds; ++round) {
    if (task.homes != nullptr)
      task.onlySends ? storeAtExperts(world, task) : roundByPlainStores(world, task);
    else
      task.onlySends ? sendToExperts(world, task) : roundByCollectives(world, task);
  }
}

#ifdef __CUDACC__
template <>
SlotKernel<DispatchTask> kernelFor(const DispatchTask& /*task*/) {
  constexpr int threads = 512;
  return {runOnSlots<dcgn::BlockComm, threads, DispatchTask>, dcgn::perBlock(threads)};
}
#endif

template double Job::measure(const std::vector<DispatchTask>&, const std::function<void()>&);

}  // namespace samples
