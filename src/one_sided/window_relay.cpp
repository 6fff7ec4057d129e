#include "one_sided/window_relay.hpp"

#include <algorithm>

namespace dcgn::detail {
namespace {

u64 addressOf(const Cell& envelope) { return envelope.context & ~oneSidedContext; }

/// Whether the payload has come with the envelope.
bool isBuffered(const Cell& envelope) { return (envelope.flags & (inlined | bounced)) != 0; }

bool overlap(const Cell& a, const Cell& b) {
  return addressOf(a) < addressOf(b) + b.length() && addressOf(b) < addressOf(a) + a.length();
}

}  // namespace

WindowRelay::Window& WindowRelay::windowOf(const Cell& envelope) const {
  // The data follows the state, so even its end lies before the next window's first element.
  return *std::prev(windows_.upper_bound(addressOf(envelope) - sizeof(WindowState)))->second;
}

void WindowRelay::tell(int process, const Cell& cell) {
  process == router_.process() ? handle(cell) : router_.transport().post(process, cell);
}

void WindowRelay::send(const Cell& envelope) {
  if (envelope.tag != flushTag) {
    const int process = router_.ranks().processOf(envelope.destination);
    unflushed_[envelope.source].insert(process);
    return process == router_.process() ? take(envelope, Payload::of(envelope)) : router_.forward(envelope);
  }
  std::set<int> processes = std::exchange(unflushed_[envelope.source], {});
  processes.insert(router_.process());  // so that there is an answer
  unanswered_[envelope.source] = processes.size();
  for (const int process : processes) tell(process, makeCell(Kind::flush, envelope.source, envelope.source));
}

void WindowRelay::handle(const Cell& cell) {
  if (cell.request == 0) {
    flushing_.insert(cell.source);
    return answerFlush(cell.source);
  }
  if (--unanswered_.at(cell.source) != 0) return;
  Cell complete = makeCell(Kind::complete, cell.source, cell.source);
  complete.request = blockingReceive;
  router_.forward(complete);
}

void WindowRelay::answerFlush(int origin) {
  const auto next = queues_.lower_bound({origin, 0});
  if ((next != queues_.end() && next->first.first == origin) || flushing_.erase(origin) == 0) return;
  stores_.flush();
  Cell answer = makeCell(Kind::flush, origin, origin);
  answer.request = 1;
  tell(router_.ranks().processOf(origin), answer);
}

/// Returns false if the CPU cannot reach the window.
bool WindowRelay::stores(const Cell& envelope, const Payload& payload) {
  if (payload.bytes == 0) return true;
  const Heap::Block& memory = windowOf(envelope).memory;
  if (memory.host() == nullptr) return false;
  payload.copyTo(stores_.toWrite(memory, addressOf(envelope) - toWord(memory.device()), payload.bytes));
  return true;
}

/// Counts its signal. A buffered put's credit or bounce memory goes back only now, which bounds the queues.
void WindowRelay::finish(const Cell& envelope) {
  if (const int signal = envelope.tag - 1; signal >= 0) {
    Window& window = windowOf(envelope);
    stores_.announce(reinterpret_cast<u64*>(window.signals.host()) + signal, ++window.counts[signal]);
  }
  if (!isBuffered(envelope)) return;
  const bool hasCredit = (envelope.flags & onCredit) != 0;
  Cell receipt = makeCell(hasCredit ? Kind::credit : Kind::complete, envelope.destination, envelope.source);
  receipt.flags = hasCredit ? 0 : envelope.flags;
  receipt.request = hasCredit ? 1 : envelope.request;
  router_.forward(receipt);
}

void WindowRelay::take(const Cell& envelope, const Payload& sent) {
  const Payload payload =
      (envelope.flags & inlined) != 0
          ? Payload{reinterpret_cast<const char*>(envelope.body), envelope.inlineLength, false}
          : sent;
  const Pair pair(envelope.source, envelope.destination);
  if (isBuffered(envelope) && queues_.count(pair) == 0 && stores(envelope, payload)) return finish(envelope);
  Put& put = queues_[pair].puts.emplace_back(Put{envelope});
  if (isBuffered(envelope)) payload.copyTo(put.stage = staging_.take(payload.bytes));
  advance(pair);
}

void WindowRelay::start(Put& put) {
  const Cell& envelope = put.envelope;
  put.isDone = put.stage != nullptr && stores(envelope, {put.stage, envelope.length(), false});
  if (put.isDone) return;
  stores_.flush();  // no earlier store may land after the copy
  const auto onArrival = [this, &put] {
    put.isDone = true;
    moved_.emplace_back(put.envelope.source, put.envelope.destination);
  };
  if (put.stage != nullptr)
    return pipeline_.store(envelope.destination, toAddress(addressOf(envelope)), put.stage, envelope.length(),
                           onArrival);
  Cell fetch = makeCell(Kind::fetch, envelope.destination, envelope.source);
  fetch.flags = envelope.flags;
  fetch.request = envelope.request;
  fetch.body[0] = envelope.length();
  fetch.body[1] = envelope.body[1];
  fetch.body[2] = addressOf(envelope);
  pipeline_.fetch(fetch, onArrival);
}

void WindowRelay::advance(Pair pair) {
  const auto found = queues_.find(pair);
  if (found == queues_.end()) return;
  auto& [puts, started] = found->second;
  for (; started < puts.size(); ++started) {
    const auto next = puts.begin() + static_cast<std::ptrdiff_t>(started);
    const auto isInItsWay = [&](const Put& put) {
      return !put.isDone && overlap(put.envelope, next->envelope);
    };
    if (std::any_of(puts.begin(), next, isInItsWay)) break;
    start(*next);
  }
  for (; !puts.empty() && puts.front().isDone; puts.pop_front(), --started) {
    if (puts.front().stage != nullptr) staging_.give(puts.front().stage);
    finish(puts.front().envelope);
  }
  if (!puts.empty()) return;
  queues_.erase(found);
  answerFlush(pair.first);
}

void WindowRelay::poll() {
  while (!moved_.empty())
    for (const Pair& pair : std::exchange(moved_, {})) advance(pair);
}

}  // namespace dcgn::detail
