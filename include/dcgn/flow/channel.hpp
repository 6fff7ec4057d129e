// The program's ends of a graph's channels. Any thread may use them, and all waits throw Terminated once the
// graph has been.
#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include "dcgn/flow/block.hpp"

namespace dcgn::flow {

namespace detail {
struct Channel;
}

using Seconds = std::chrono::duration<double>;

class Inlet {
 public:
  /// Waits for room.
  void push(const Block& block) const;
  /// False if there is no room in time.
  [[nodiscard]] bool tryPush(const Block& block, Seconds patience = {}) const;
  /// No more blocks will come. The end follows the last block through the graph.
  void close() const;

 private:
  friend class Graph;

  explicit Inlet(std::shared_ptr<detail::Channel> channel) : channel_(std::move(channel)) {}

  std::shared_ptr<detail::Channel> channel_;
};

class Outlet {
 public:
  /// Waits for the next block, which stays in the memory where it was made. Returns none at the end.
  Block pull() const;
  /// Also returns none if there is none in time.
  Block tryPull(Seconds patience = {}) const;
  /// Whether the last block has been pulled.
  bool ended() const;

 private:
  friend class Graph;

  explicit Outlet(std::shared_ptr<detail::Channel> channel) : channel_(std::move(channel)) {}

  std::shared_ptr<detail::Channel> channel_;
};

}  // namespace dcgn::flow
