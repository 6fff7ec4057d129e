#include "rendezvous/dma_thread.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t spareBytes = 1 << 20;
/// The driver sends small and large copies by different queues.
constexpr std::size_t smallTrial = 8, largeTrial = 128 << 10;
constexpr std::chrono::microseconds trialHolds{200};

}  // namespace

EngineThread::EngineThread(GpuDevice* gpu, std::function<void()> onStart)
    : gpu_(gpu),
      spare_(gpu != nullptr ? Window(*gpu, Transfer::dma, spareBytes) : Window()),
      worker_(offers_, 0, std::move(onStart)) {}

std::shared_ptr<EngineThread::Offer> EngineThread::offer(const Move& move) {
  auto offer = std::make_shared<Offer>(move);
  worker_.enqueue([this, offer] { consider(*offer); });
  return offer;
}

void EngineThread::tryEngines() {
  spare_.publish(0, largeTrial);
  spare_.fetch(0, largeTrial);
  spare_.publish(0, smallTrial);
}

// A copy between device buffers is a kernel, which a full GPU never runs.
void EngineThread::copy(const Move& move) const {
  if (move.way != Way::within)
    return copyOnEngine(move.to, move.from, move.bytes, move.device, move.way == Way::down);
  for (u64 done = 0; done < move.bytes; done += spareBytes) {
    const u64 bytes = lesser<u64>(spareBytes, move.bytes - done);
    hostRead(spare_.writable(), move.from + done, bytes);
    copyOnEngine(move.to + done, spare_.writable(), bytes, move.device, true);
  }
}

void EngineThread::consider(Offer& offer) {
  try {
    if (offer.state != Offer::open) return;
    if (gpu_ != nullptr && Clock::now() - lastFlowed_ > trialHolds) tryEngines();
    lastFlowed_ = Clock::now();
    if (!offer.settle(Offer::taken)) return;
    copy(offer.move);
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
