// The kernel that makes a StreamComm's point-to-point calls.
#include "early_registration.cuh"
#include "stream_call.cuh"

namespace dcgn::detail {
namespace {

__global__ void __launch_bounds__(1024) passMessages([[maybe_unused]] StreamMessages call) {
#ifdef __CUDA_ARCH__
  using Group = InThisFile<BlockGroup>;
  const auto operationOf = [&](const StreamSide& side, bool used) {
    u64 context = call.membership.context;
    int peer = used ? side.peer : noRank;
    if (call.membership.member != nullptr) toWorld(*call.membership.member, context, peer);
    return Calls<Group>::operation(context, peer, side.tag, call.membership.rank, side.buffer.data,
                                   side.buffer.layout.bytes);
  };
  makeStreamCall<Group>(call, [&](Endpoint& self) {
    const bool receives = call.call != Call::send && call.call != Call::ssend;
    return LaidOutCalls<Group>::run(self, call.call, operationOf(call.out, call.call != Call::recv),
                                    call.out.buffer, operationOf(call.in, receives), call.in.buffer);
  });
#endif
}

}  // namespace

const void* streamMessagesKernel() { return reinterpret_cast<const void*>(passMessages); }

}  // namespace dcgn::detail
