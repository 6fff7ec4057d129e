// A sample's algorithm as a host drives it, with plain MPI and CUDA.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/job.hpp"
#include "twins/resources.hpp"

namespace samples {

/// How data gets between MPI's buffers and the kernels. Which is fastest depends on the size.
enum class Way {
  staged,            ///< by whole copies, in the fewest CUDA calls
  overlapped,        ///< by copies, with the work cut up so that kernels run beside them and beside MPI
  pinned,            ///< kernels use the buffers themselves
  device,            ///< MPI's buffers are in device memory, which needs a CUDA-aware MPI
  deviceOverlapped,  ///< the same, with the work cut up as for `overlapped`
};

constexpr bool givesMpiDeviceMemory(Way way) { return way == Way::device || way == Way::deviceOverlapped; }
constexpr bool overlaps(Way way) { return way == Way::overlapped || way == Way::deviceOverlapped; }

/// This process's part in the job.
struct Place {
  int rank;
  int ranks;
  int multiprocessors;  ///< of its GPU
  int sharers;          ///< the processes on that GPU
};

class Twin {
 public:
  virtual ~Twin() = default;

  /// False where the way is sure to lose, and slowly. All processes must give the same answer.
  virtual bool isWorthTrying(Way /*way*/) const { return true; }

  /// Collective, and the only part that is timed. The GPU is idle when it returns.
  virtual void run(Way way) = 0;

  // For a twin whose results end in host memory: forgets them, and puts them where the sample's end.
  virtual void erase() {}
  virtual void deliver() {}
};

/// Each twin specialises this, with a constructor that takes the Task, the Place and the RankMemory.
template <class Task>
class TwinOf;

/// A twin's ranks are MPI's.
struct Job::Session {
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  double measure(Job& job, Twin& twin, const std::function<void()>& reset) const;

  Place place{};
  std::string missingGpu;  ///< why there is none, or empty
  std::vector<Way> ways;   ///< to choose from
};

template <class Task>
double Job::measure(const std::vector<Task>& tasks, const std::function<void()>& reset) {
  TwinOf<Task> twin(tasks.front(), session_->place, memory());
  return session_->measure(*this, twin, reset);
}

}  // namespace samples
