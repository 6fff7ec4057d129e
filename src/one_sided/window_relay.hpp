#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "dcgn/detail/state/one_sided.hpp"
#include "one_sided/host_stores.hpp"
#include "rendezvous/chunk_pipeline.hpp"
#include "transport/host_packets.hpp"

namespace dcgn::detail {

/// Takes the puts to this process's windows, with no help from their targets. The CPU stores a buffered put
/// if it can reach the window, and the chunk pipeline moves any other. One origin's puts to a target are
/// counted in their order, and take effect in that order where they overlap.
class WindowRelay {
 public:
  struct Window {
    Heap::Block memory;  ///< a WindowState, and then the data
    Heap::Block signals;
    std::array<u64, signalCount> counts = {};
  };

  WindowRelay(Router& router, ChunkPipeline& pipeline, BlockPool& staging, HostStores& stores)
      : router_(router), pipeline_(pipeline), staging_(staging), stores_(stores) {}

  void add(Window& window) { windows_[toWord(window.memory.device())] = &window; }
  void remove(const Window& window) { windows_.erase(toWord(window.memory.device())); }

  /// A put or a flush from one of this process's ranks.
  void send(const Cell& envelope);
  /// A put for one of them. Only a bounced one has a payload.
  void take(const Cell& envelope, const Payload& sent);
  /// A Kind::flush.
  void handle(const Cell& cell);
  /// Goes on with the puts that have followed one in the pipeline.
  void poll();

 private:
  struct Put {
    Cell envelope;
    char* stage = nullptr;  ///< holds a buffered payload
    bool isDone = false;
  };
  struct Queue {
    std::deque<Put> puts;
    std::size_t started = 0;
  };
  using Pair = std::pair<int, int>;  ///< the origin and the target

  Window& windowOf(const Cell& envelope) const;
  bool stores(const Cell& envelope, const Payload& payload);
  void start(Put& put);
  void finish(const Cell& envelope);
  void advance(Pair pair);
  void tell(int process, const Cell& cell);
  void answerFlush(int origin);

  Router& router_;
  ChunkPipeline& pipeline_;
  BlockPool& staging_;
  HostStores& stores_;
  std::map<u64, Window*> windows_;  ///< by address
  std::map<Pair, Queue> queues_;    ///< of the puts that could not be stored at once, and those behind them
  std::vector<Pair> moved_;
  std::set<int> flushing_;                            ///< origins that await their queues
  std::unordered_map<int, std::set<int>> unflushed_;  ///< the processes to which each rank has put
  std::unordered_map<int, std::size_t> unanswered_;   ///< of those, during its flush
};

}  // namespace dcgn::detail
