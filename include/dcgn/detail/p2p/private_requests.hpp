// A request on shared or local memory must complete in its kernel, since the next one has other data at that
// address. The slot refuses to go on with such a request, and the host looks for one when a launch has ended.
#pragma once

#include "dcgn/detail/ring/rings.hpp"

namespace dcgn::detail {

DCGN_INLINE u8 memoryOf(bool isPrivate, bool ties = false) {
  return (isPrivate ? sharedOrLocal : 0) | (ties ? tiedToKernel : 0);
}

DCGN_OUTLINE void tieToKernel(Endpoint& self, Call call) {
  PrivateRequests& requests = self.privateRequests;
  if (requests.count++ != 0) return;
  self.privateKernel = kernelId(self) + 1;
  *requests.call = static_cast<u32>(call);
  if (requests.everHad) return;
  requests.everHad = true;
  store<Scope::system>(requests.tellHost, 1U);
}

DCGN_INLINE void untieFromKernel(Endpoint& self) {
  if (--self.privateRequests.count != 0) return;
  *self.privateRequests.call = 0;
  self.privateKernel = 0;
}

DCGN_INLINE bool hasLeftBehind(const Endpoint& self) {
  return DCGN_RARELY(self.privateKernel != 0) && self.privateKernel != kernelId(self) + 1;
}

DCGN_INLINE void failOnLeftBehind(Endpoint& self) {
  if (hasLeftBehind(self))
    fail(self, static_cast<Call>(*self.privateRequests.call), Failure::requestLeftBehind);
}

}  // namespace dcgn::detail
