// One block of the progress kernel, for CUDA and for the tests' mock GPU.
#pragma once

#include "device/drain.hpp"
#include "device/progress_kernel_protocol.hpp"

namespace dcgn::detail {

/// Returns whether the block may use the slots. Pairs with SlotProgress::endRun.
DCGN_INLINE bool enterProgressBlock(const ProgressKernelLaunch& launch, u32 block) {
  u64* const word = &launch.mailbox->blocks[block];
  const u64 entered = u64{launch.run} << 32 | blockEntered;
#ifdef __CUDA_ARCH__
  store<Scope::system>(word, entered);
  __threadfence_system();
  return load<Scope::system>(&launch.mailbox->permit) == launch.run;
#else
  __atomic_store_n(word, entered, __ATOMIC_SEQ_CST);
  return __atomic_load_n(&launch.mailbox->permit, __ATOMIC_SEQ_CST) == launch.run;
#endif
}

template <class Group>
DCGN_INLINE void runProgressBlock(const ProgressKernelLaunch& launch, u32 block) {
  Endpoint& first = launch.slots[block];
  const bool leads = Group::threadRank(first) == 0;
  const bool permitted = Group::share(first, leads && enterProgressBlock(launch, block));
  u32 bits = blockLeft;  // only the leader's count
  DCGN_NO_UNROLL
  for (u32 slot = block; permitted && slot < launch.slotCount; slot += launch.blocks) {
    Endpoint& self = launch.slots[slot];
    if (Group::share(self, leads && needsProgress(self) && hasWorkWaiting(self))) {
      drain<Group>(self);
      bits |= blockDrained;
    }
    if (leads && needsProgress(self)) bits |= blockSawTraffic;
  }
  Group::sync(first);
  if (!leads) return;
  release<Scope::system>();  // the slots go to the next kernel; pairs with the load in SlotProgress::bitsOf
  store<Scope::system>(&launch.mailbox->blocks[block], u64{launch.run} << 32 | bits);
}

}  // namespace dcgn::detail
