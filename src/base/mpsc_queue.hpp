#pragma once

#include <boost/lockfree/spsc_queue.hpp>

#include <atomic>
#include <memory>
#include <mutex>

namespace dcgn::detail {

/// An unbounded queue with many producers and one consumer. Producers take a lock; the consumer does not.
template <class T>
class MpscQueue {
 public:
  MpscQueue() = default;
  MpscQueue(const MpscQueue&) = delete;
  MpscQueue& operator=(const MpscQueue&) = delete;
  ~MpscQueue() {
    while (take()) {
    }
  }

  void give(T value) {
    T* item = new T(std::move(value));
    const std::lock_guard lock(producers_);
    while (!last_->items.push(item)) {
      auto* next = new Segment;
      last_->next.store(next, std::memory_order_release);  // pairs with the acquire in take
      last_ = next;
    }
  }

  /// Null if the queue is empty.
  std::unique_ptr<T> take() {
    for (;;) {
      // Loaded first: once there is a next segment, this one gets nothing more.
      Segment* next = first_->next.load(std::memory_order_acquire);
      if (T* item = nullptr; first_->items.pop(item)) return std::unique_ptr<T>(item);
      if (next == nullptr) return nullptr;
      first_.reset(next);
    }
  }

 private:
  struct Segment {
    boost::lockfree::spsc_queue<T*, boost::lockfree::capacity<255>> items;
    std::atomic<Segment*> next{nullptr};
  };

  std::unique_ptr<Segment> first_ = std::make_unique<Segment>();
  Segment* last_ = first_.get();
  std::mutex producers_;
};

}  // namespace dcgn::detail
