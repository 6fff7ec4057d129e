// Tokens go to their experts and come back, on CPU ranks and slots alike.
#include "common/launch.cuh"
#include "dispatch/dispatch.hpp"

namespace samples {
namespace {

/// Calls `visit(token, at)` for all Features of the rank's tokens, in one thread each.
template <class Comm, class Visit>
DCGN_RANK void forEachOfTokens(const Comm& world, const DispatchTask& task, Visit visit) {
  const int length = task.tokenLength, end = task.tokenCount * length;
  for (int i = world.threadRank(); i < end; i += world.threadCount()) visit(i / length, i % length);
}

template <class Comm>
DCGN_RANK void runExpert(const Comm& world, Features* arrived, std::size_t count) {
  for (std::size_t i = world.threadRank(); i < count; i += world.threadCount()) {
    Features features = arrived[i];
    for (float& value : features.values) value = transformed(value, world.rank());
    arrived[i] = features;
  }
}

DCGN_RANK void combine(Features& own, Features answer) {
  Features features = own;
  for (int i = 0; i < 4; ++i) features.values[i] = combined(features.values[i], answer.values[i]);
  own = features;
}

template <class Comm>
DCGN_RANK void roundByCollectives(const Comm& world, const DispatchTask& task) {
  const Runs sent = task.sent, received = task.received;
  const auto own = [&](int token) { return task.tokens + token * task.tokenLength; };
  const auto sorted = [&](int token) { return task.sorted + task.places[token] * task.tokenLength; };
  forEachOfTokens(world, task, [&](int token, int at) { sorted(token)[at] = own(token)[at]; });

  // An expert learns only now how much each rank has for it.
  world.allToAll(sent.counts, received.counts, 1);
  std::size_t total = 0;
  for (int rank = 0; rank < world.size(); total += received.counts[rank++])
    if (world.leader()) received.offsets[rank] = total;

  world.allToAllV(task.sorted, sent.counts, sent.offsets, task.arrived, received.counts, received.offsets);
  runExpert(world, task.arrived, total);
  world.allToAllV(task.arrived, received.counts, received.offsets, task.sorted, sent.counts, sent.offsets);
  forEachOfTokens(world, task, [&](int token, int at) { combine(own(token)[at], sorted(token)[at]); });
}

/// It needs no sorting, since the host has told it where each token goes.
template <class Comm>
DCGN_RANK void roundByPlainStores(const Comm& world, const DispatchTask& task) {
  const auto own = [&](int token) { return task.tokens + token * task.tokenLength; };
  forEachOfTokens(world, task, [&](int token, int at) { task.homes[token].token[at] = own(token)[at]; });
  world.barrier();
  runExpert(world, task.arrived, static_cast<std::size_t>(task.arrivalCount) * task.tokenLength);
  world.barrier();
  forEachOfTokens(world, task,
                  [&](int token, int at) { combine(own(token)[at], task.homes[token].token[at]); });
}

}  // namespace

template <class Comm>
DCGN_RANK void DispatchTask::operator()(Comm& world, Progress /*progress*/) const {
  const DispatchTask task = *this;  // so that a store to a token cannot change it
  for (int round = 0; round < task.rounds; ++round)
    task.homes != nullptr ? roundByPlainStores(world, task) : roundByCollectives(world, task);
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
