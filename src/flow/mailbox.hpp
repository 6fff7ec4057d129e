// One engine's messages to and from others. Those from one engine arrive in order.
#pragma once

#include <memory>

#include "post_office.hpp"

namespace dcgn::flow::detail {

/// It belongs to one thread.
class Mailbox {
 public:
  Mailbox(const Runtime& runtime, int rank)
      : runtime_(runtime), office_(PostOffice::of(runtime)), rank_(rank) {}
  /// Waits for what has been sent.
  ~Mailbox();
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  /// Does not wait. The payload is held until it has gone.
  void send(int rank, Header header, std::shared_ptr<const void> payload);
  void releaseSent();

  /// Asks MPI for new messages, which `next` then gives.
  void collect() { office_.sort(); }
  std::optional<Arrival> next(int rank) { return office_.next(rank, rank_); }

 private:
  struct Sent {
    Departure departure;
    std::shared_ptr<const void> payload;
  };

  const Runtime& runtime_;
  PostOffice& office_;
  const int rank_;
  std::map<int, std::deque<Sent>> sent_;  // by rank, the oldest first
};

}  // namespace dcgn::flow::detail
