// The kernel that makes the calls of a StreamComm's exchanges.
#include "early_registration.cuh"
#include "stream_call.cuh"

namespace dcgn::detail {
namespace {

/// The grid's first share of blocks is the slot's, whichever that is.
__global__ void __launch_bounds__(1024) runExchange([[maybe_unused]] StreamExchange call) {
#ifdef __CUDA_ARCH__
  using Group = InThisFile<GridGroup>;
  using Calls = ExchangeCalls<Group>;
  if (blockIdx.x >= BlockPlace::among(call.slot->slotCount).count) return;
  makeStreamCall<Group>(call, [&](Endpoint& self) {
    if (call.call == Call::startExchange) return withError(Calls::start(self, call.name, 0));
    if (call.call == Call::waitExchange) return withError(Calls::wait(self, call.name, 0));
    if (call.call == Call::release) return withError(Calls::release(self, call.name, 0));
    const ExchangeName made = Calls::make(
        Collective<Group>::of(self, call.membership.member, call.membership.context, call.call), call.lists);
    if (Group::threadRank(self) == 0) *call.made = made;
    return withError(made.error);
  });
#endif
}

}  // namespace

const void* streamExchangeKernel() { return reinterpret_cast<const void*>(runExchange); }

}  // namespace dcgn::detail
