#include "one_sided/exchange_relay.hpp"

#include <cstring>

namespace dcgn::detail {
namespace {

const ExchangeRelay::Inbound& inboundOf(const Cell& cell) {
  return *reinterpret_cast<const ExchangeRelay::Inbound*>(toAddress(cell.body[2]));
}

}  // namespace

/// Without a payload, the staging is full already.
void ExchangeRelay::store(const Cell& cell, const char* payload) {
  const Inbound& link = inboundOf(cell);
  const u32 run = cell.request;
  if (payload != nullptr && cell.body[0] != 0)
    std::memcpy(stores_.toWrite(link.staging, run % 2 * link.stride, cell.body[0]), payload, cell.body[0]);
  stores_.announce(reinterpret_cast<u32*>(link.flags.host()) + run % 2, run);
}

// The sender fills that staging again only after the receiver has unpacked this run, so MPI has read it by
// then.
void ExchangeRelay::send(const std::vector<Outbound>& links, u32 number) {
  for (const Outbound& link : links) {
    const char* const payload = link.staging + number % 2 * link.stride;
    Cell run = makeCell(Kind::run, link.sender, link.receiver);
    run.flags = link.bytes <= mostBatchedBytes ? bounced : 0;
    run.request = number;
    run.body[0] = link.bytes;
    run.body[1] = toWord(payload);
    run.body[2] = link.inbound;
    if (router_.channelOf(link.receiver) != nullptr) {
      store(run, payload);
      continue;
    }
    const int process = router_.ranks().processOf(link.receiver);
    router_.transport().post(process, run);
    if (run.flags == 0) router_.transport().sendPayload(process, payload, link.bytes);
  }
}

void ExchangeRelay::receive(const Cell& cell, const char* payload, int process) {
  if (cell.flags != 0) return store(cell, payload);
  const Inbound& link = inboundOf(cell);
  router_.transport().receivePayload(process, link.staging.host() + cell.request % 2 * link.stride,
                                     cell.body[0], [this, cell] { store(cell, nullptr); });
}

}  // namespace dcgn::detail
