#include "rendezvous/dma_thread.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t spareBytes = 1 << 20;
/// The driver sends small and large copies by different queues.
constexpr std::size_t smallTrial = 8, largeTrial = 128 << 10;
constexpr std::chrono::microseconds trialHolds{200};

}  // namespace

DmaThread::DmaThread(GpuDevice* gpu, std::function<void()> onStart)
    : gpu_(gpu),
      spare_(gpu != nullptr ? MappedBuffer(*gpu, Transfer::dma, spareBytes) : MappedBuffer()),
      worker_(offers_, 0, std::move(onStart)) {}

std::shared_ptr<DmaThread::Offer> DmaThread::offer(const CopyRequest& request) {
  auto offer = std::make_shared<Offer>(request);
  worker_.enqueue([this, offer] { consider(*offer); });
  return offer;
}

void DmaThread::tryEngines() {
  spare_.publish(0, largeTrial);
  spare_.fetch(0, largeTrial);
  spare_.publish(0, smallTrial);
}

// A copy between device buffers is a kernel, which a full GPU never runs.
void DmaThread::copy(const CopyRequest& request) const {
  if (request.way != Way::within)
    return copyOnEngine(request.to, request.from, request.bytes, request.device, request.way == Way::down);
  for (u64 done = 0; done < request.bytes; done += spareBytes) {
    const u64 bytes = lesser<u64>(spareBytes, request.bytes - done);
    hostRead(spare_.writable(), request.from + done, bytes);
    copyOnEngine(request.to + done, spare_.writable(), bytes, request.device, true);
  }
}

void DmaThread::consider(Offer& offer) {
  try {
    if (offer.state != Offer::open) return;
    if (gpu_ != nullptr && Clock::now() - lastFlowed_ > trialHolds) tryEngines();
    lastFlowed_ = Clock::now();
    if (!offer.settle(Offer::taken)) return;
    copy(offer.request);
    lastFlowed_ = Clock::now();
    offer.state = Offer::copied;
  } catch (const CopyRefused&) {
    offer.state = Offer::refused;
  } catch (const std::exception& error) {
    offer.error = error.what();
    offer.state = Offer::failed;
  }
}

}  // namespace dcgn::detail
