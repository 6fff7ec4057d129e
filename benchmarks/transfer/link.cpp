#include "transfer/link.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>

#include "common/host.hpp"
#include "transfer/real_time.hpp"

namespace bench {
namespace {

using dcgn::Transfer;

/// Spins until `ready`, or ends the program with the words of `awaited`.
template <class Ready, class Awaited>
void spinUntil(const Ready& ready, const Awaited& awaited) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(patienceSeconds);
  while (!ready()) {
    if (Clock::now() > deadline && !ready())
      samples::fail(fmt::format("waited {} s for {}", patienceSeconds, awaited()));
  }
}

}  // namespace

Link::Link(const dcgn::Gpu& gpu, Transfer placement, std::size_t capacity, const Payloads& payloads)
    : payloads_(payloads),
      data_(gpu, capacity / sizeof(Word), placement),
      doorbell_(gpu, 1, gpu.missingFor(Transfer::dmap).empty() ? Transfer::dmap : Transfer::hpin),
      reply_(gpu, 1, Transfer::hpin),
      arrivals_(gpu, 1, Transfer::dma),
      received_(data_.size()) {}

LinkEnd Link::end() const {
  return {data_.device(), doorbell_.device(), reply_.device(), arrivals_.device(), round_ + 1};
}

void Link::transfer(Direction direction, std::size_t bytes) {
  const std::size_t words = bytes / sizeof(Word);
  if (direction == Direction::toGpu) {
    std::memcpy(data_.host(), payloads_.of(round_ + 1), bytes);
    data_.publish(0, words);
  }
  ring(false);
  awaitReply();
  if (direction == Direction::toHost) std::memcpy(received_.data(), data_.fetch(0, words), bytes);
}

void Link::verify(Direction direction, std::size_t bytes) const {
  if (direction == Direction::toGpu ? reply_.fetch()->wrong == 0
                                    : payloads_.match(received_.data(), bytes, round_))
    return;
  samples::fail(fmt::format("{} {} by {} arrived wrong in round {}", sizeText(bytes), nameOf(direction),
                            name(), round_));
}

void Link::ring(bool last) {
  __atomic_store_n(doorbell_.host(), ringFor(++round_, last), __ATOMIC_RELEASE);  // pairs with awaitRing
  doorbell_.publish();
}

void Link::awaitReply() const {
  const Reply* const reply = reply_.host();
  spinUntil([&] { return __atomic_load_n(&reply->round, __ATOMIC_ACQUIRE) == round_; },
            [&] {
              return fmt::format("the kernel to finish round {} of the {} link{}", round_, name(),
                                 reply->gaveUp != 0 ? "; it gave up waiting for the doorbell" : "");
            });
}

std::vector<Link> makeLinks(Session& session, std::size_t capacity) {
  const dcgn::Gpu& gpu = session.runtimes.with().gpus().front();
  std::vector<Link> links;
  links.reserve(session.methods.size());
  for (const Transfer method : session.methods) links.emplace_back(gpu, method, capacity, session.payloads);
  return links;
}

Timing timeLink(Session& session, Link& link, Direction direction, std::size_t bytes, bool realTime) {
  dcgn::Runtime& runtime = session.runtimes.with();
  launchLinks(runtime.gpus().front(), {link.end()}, direction, bytes);
  std::optional<RealTime> priority;
  const Timing timing = measure(session.budget, [&] {
    const double time = microsecondsOf([&] { link.transfer(direction, bytes); });
    link.verify(direction, bytes);
    // Not before the warm-up's first round, which needs the ordinary thread that starts the kernel.
    if (realTime && !priority) priority.emplace();
    return time;
  });
  priority.reset();
  link.endKernel();
  runtime.wait();
  return timing;
}

Timing timeLinks(Session& session, Link& first, Link& second, Direction direction, std::size_t bytes) {
  dcgn::Runtime& runtime = session.runtimes.with();
  launchLinks(runtime.gpus().front(), {first.end(), second.end()}, direction, bytes);

  // The helper owns the second link while the order is `go`, and after `stop`.
  enum class Order { rest, go, stop };
  std::atomic<Order> order{Order::rest};
  std::future<void> helper = std::async(std::launch::async, [&] {
    try {
      for (;; order = Order::rest) {
        spinUntil([&] { return order != Order::rest; }, [] { return "the first stream to start a round"; });
        if (order == Order::stop) return second.endKernel();
        second.transfer(direction, bytes);
      }
    } catch (const std::exception& error) {
      samples::fail(error.what());
    }
  });
  const Timing timing = measure(session.budget, [&] {
    const double time = microsecondsOf([&] {
      order = Order::go;
      first.transfer(direction, bytes);
      spinUntil([&] { return order == Order::rest; }, [] { return "the second stream to finish a round"; });
    });
    first.verify(direction, bytes);
    second.verify(direction, bytes);
    return time;
  });
  order = Order::stop;
  first.endKernel();
  helper.get();
  runtime.wait();
  return timing;
}

}  // namespace bench
