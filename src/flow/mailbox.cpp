#include "mailbox.hpp"

namespace dcgn::flow::detail {

Mailbox::~Mailbox() {
  for (auto& [rank, messages] : sent_) {
    for (Sent& sent : messages) sent.departure.wait();
  }
  collect();  // what it sent to an address in this process that has no engine does not stay in MPI
}

void Mailbox::send(int rank, Header header, std::shared_ptr<const void> payload) {
  header.from = rank_;
  header.to = rank;
  Sent& sent = sent_[rank].emplace_back(Sent{{header}, std::move(payload)});
  office_.send(runtime_.processOf(rank), sent.departure, sent.payload.get());
}

// An engine receives in order, so only the oldest message to each is worth testing.
void Mailbox::releaseSent() {
  for (auto& [rank, messages] : sent_) {
    while (!messages.empty() && messages.front().departure.hasGone()) messages.pop_front();
  }
}

}  // namespace dcgn::flow::detail
