// The kernel that makes a StreamComm's calls.
#include "cuda_parts.hpp"
#include "early_registration.cuh"

namespace dcgn::detail {
namespace {

#ifdef __CUDA_ARCH__

using Group = InThisFile<BlockGroup>;

__device__ Operation operationOf(const Endpoint& self, const StreamSide& side, bool used) {
  return Calls<Group>::operation(worldContext, used ? side.peer : noRank, side.tag, self.rank, side.data,
                                 side.blocks.total);
}

__device__ CommStatus make(Endpoint& self, const StreamCall& call) {
  if (call.call < Call::barrier)
    return StridedCalls<Group>::exchange(
        self, call.call, operationOf(self, call.out, call.call != Call::recv), call.out.blocks,
        operationOf(self, call.in, call.call != Call::send), call.in.blocks);
  const auto collective = Collective<Group>::of(self, nullptr, worldContext, call.call);
  CommStatus status;
  status.error = call.call == Call::barrier
                     ? collective.barrier()
                     : Reductions<Group, CodedElements>::allReduce(collective, call.out.data, call.in.data,
                                                                   call.in.blocks.total, {call.how});
  return status;
}

#endif

__global__ void __launch_bounds__(1024)
    callOnStream([[maybe_unused]] Endpoint* slot, [[maybe_unused]] StreamCall call) {
#ifdef __CUDA_ARCH__
  Endpoint& self = *slot;
  const bool leads = threadIdx.x == 0;
  if (Group::share(self, leads && exchange(&self.inUse, 1) != 0)) {
    if (leads) postRefusal(self, {0, 0, 0, 0, Failure::slotInUse, call.call});
    return;
  }
  if (leads) checkIn(self, call.launch, Group::threadCount(self));
  Group::sync(self);
  recordCall<Group>(self, call.call, false);
  const CommStatus status = make(self, call);
  recordCall<Group>(self, call.call, true);
  Group::sync(self);
  if (!leads) return;
  if (call.status != nullptr) *call.status = status;
  release<Scope::domain>();  // pairs with the start of the next call's kernel
  store<Scope::domain>(&self.inUse, u64{0});
#endif
}

}  // namespace

const void* streamKernel() { return reinterpret_cast<const void*>(callOnStream); }

}  // namespace dcgn::detail
