#pragma once

#include "dcgn/detail/p2p/call_scope.hpp"
#include "proxy/comm_thread.hpp"

namespace dcgn::detail {

/// Has a CPU rank's call wait for the earlier work on its thread's default stream.
///
/// That work may include a kernel whose slot waits for this very rank. All that came before the kernel has
/// then ended, and the rest cannot end before the call, so the call goes on. Time plays no part in that: the
/// kernel is known to be on the stream, and the slot has polled in vain since all of the rank's messages
/// reached it.
class DefaultStreamOrder {
 public:
  struct Caller {
    Endpoint& self;
    const Member& member;
    Call call;
    Peers peers;
  };

  DefaultStreamOrder(CommThread& commThread, Watchdog::Limits limits);
  ~DefaultStreamOrder();
  DefaultStreamOrder(const DefaultStreamOrder&) = delete;
  DefaultStreamOrder& operator=(const DefaultStreamOrder&) = delete;

  /// For the process's runtime.
  static void await(int device, const Caller& caller);

 private:
  void await(int device, const Caller& caller, const std::function<bool()>& hasEnded);

  CommThread& commThread_;
  Watchdog::Limits limits_;
};

}  // namespace dcgn::detail
