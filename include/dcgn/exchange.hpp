// Messages that are matched once and run many times. docs/stencils.md shows their use.
#pragma once

#include "dcgn/detail/one_sided/exchanges.hpp"

namespace dcgn {

template <class Threads>
class BasicComm;
class StreamComm;

/// What `Comm::exchange` returns.
template <class Comm>
class Exchange;

/// A copyable handle, which outlives its kernel. Every thread of the rank makes each call but the queries.
template <class Threads>
class Exchange<BasicComm<Threads>> {
  using Group = detail::InThisFile<Threads>;
  using Calls = detail::ExchangeCalls<Group>;
  using Call = detail::Call;

 public:
  /// A null handle.
  Exchange() = default;

  /// Whether it has been made. Where errors are returned, `error` says why not.
  DCGN_INLINE explicit operator bool() const { return name_.error == Error::none; }
  DCGN_INLINE Error error() const { return name_.error; }

  /// Sends what the buffers hold now. It waits for no other rank.
  DCGN_INLINE CommStatus start() const {
    const auto scope = enter(Call::startExchange);
    return detail::withError(Calls::start(*caller_.self, name_, scope.signature()));
  }

  /// Returns with all receives complete, once every partner has started this run. With no run in progress, it
  /// returns at once.
  DCGN_INLINE CommStatus wait() const {
    const auto scope = enter(Call::waitExchange);
    return detail::withError(Calls::wait(*caller_.self, name_, scope.signature()));
  }

  /// The same if that takes no waiting. Returns whether the run is complete.
  DCGN_INLINE bool test(CommStatus* status = nullptr) const {
    const auto scope = enter(Call::testExchange);
    Error error = Error::none;
    if (!Calls::test(*caller_.self, name_, scope.signature(), error)) return false;
    if (status == nullptr) return true;
    detail::Calls<Group>::output(*caller_.self, status, detail::withError(error));
    Group::sync(*caller_.self);
    return true;
  }

  /// Gives it up, for every copy of the handle. It waits for no other rank, and does nothing for a default
  /// handle.
  DCGN_INLINE CommStatus release() const {
    if (caller_.self == nullptr) return {};
    const auto scope = enter(Call::release);
    return detail::withError(Calls::release(*caller_.self, name_, scope.signature()));
  }

 private:
  friend class BasicComm<Threads>;
  friend class StreamComm;

  DCGN_INLINE Exchange(const detail::Caller& caller, const detail::ExchangeName& name)
      : caller_(caller), name_(name) {}

  DCGN_INLINE auto enter(Call call) const {
    const bool hasState = Group::onHost && name_.error == Error::none && name_.state->id == name_.id;
    return caller_.enter<Group, false>(call, name_.signature(), 0,
                                       hasState ? name_.state->deviceBuffer : nullptr);
  }

  detail::Caller caller_;
  detail::ExchangeName name_;
};

}  // namespace dcgn
