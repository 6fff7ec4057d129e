// Job::sum. A process's host code is no rank, so it has its ranks do the talking.
#include "common/launch.cuh"

namespace samples {

struct SumTask {
  double* values;
  std::size_t count;

  template <class Comm>
  DCGN_RANK void operator()(Comm& world, Progress /*progress*/) const {
    world.allReduce(values, values, count, dcgn::Sum{});
  }
};

std::vector<double> Job::sum(const std::vector<double>& values) {
  if (processCount() == 1) return values;

  const int speaker = localRanks_.front();
  const std::vector<double> zeros(values.size());
  std::vector<SumTask> tasks;
  for (const int rank : localRanks_) {
    tasks.push_back({memory_->upload(rank, rank == speaker ? values : zeros), values.size()});
  }
  run(tasks);
  return memory_->read(speaker, tasks.front().values, values.size());
}

}  // namespace samples
