#include "firing.hpp"
#include "workers.hpp"

namespace dcgn::flow::detail {

void serveCpu(Core& core) {
  Lock lock = acquire(core.mutex);
  while (!core.stopping) {
    Candidate* const next = core.scheduler.pick(theHost, Clock::now());
    if (next == nullptr) {
      core.cpuWork.wait(lock);
      continue;
    }
    Invocation run = start(static_cast<TaskState&>(*next), theHost);
    lock.unlock();
    run.attempt([&] {
      for (Invocation::Slot& slot : run.slots) slot.address = core.store->onHost(*slot.block);
      run.checkRecords();
      run.callBody(nullptr);
    });
    run.releaseInputs();
    relock(lock);
    finish(run);
  }
}

}  // namespace dcgn::flow::detail
