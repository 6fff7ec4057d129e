#pragma once

#include <atomic>
#include <optional>

#include "base/worker.hpp"
#include "memory/copy_kernel.hpp"
#include "memory/mapped_buffer.hpp"
#include "rendezvous/copy_request.hpp"

namespace dcgn::detail {

/// Makes one domain's copies on the DMA engines. The program's own work can block those, even inside the call
/// that starts a copy, so they need a thread other than the comm thread. A copy cannot be cancelled, so this
/// thread accepts an offer only when a trial copy has just completed. If the engines are blocked after that,
/// the accepted copy still waits.
class DmaThread {
 public:
  struct Offer {
    enum State { open, withdrawn, taken, copied, refused, failed };

    explicit Offer(const CopyRequest& what) : request(what) {}
    /// Returns false if the thread has already accepted the offer.
    bool withdraw() { return settle(withdrawn); }
    bool settle(State next) {
      State expected = open;
      return state.compare_exchange_strong(expected, next);
    }

    const CopyRequest request;
    std::atomic<State> state{open};
    std::string error;
  };

  /// `gpu` is null for CPU ranks.
  DmaThread(GpuDevice* gpu, std::function<void()> onStart);

  /// Withdrawn offers would pile up while the thread is held up.
  bool takesOffers() const { return offers_.launches() < 4096; }
  std::shared_ptr<Offer> offer(const CopyRequest& request);

 private:
  void consider(Offer& offer);
  void tryEngines();
  void copy(const CopyRequest& request) const;

  GpuDevice* gpu_;
  MappedBuffer spare_;  ///< for trial copies, and for the way through the host between device buffers
  Clock::time_point lastFlowed_;
  LaunchState offers_{1};
  Worker worker_;
};

}  // namespace dcgn::detail
