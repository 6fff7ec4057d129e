#include "proxy/relay.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "device/host_memory.hpp"

namespace dcgn::detail {
namespace {

constexpr int cellsPerPass = 256;

int exitStatusOf(const FailureRecord& failure) {
  const int code = failure.what == Failure::userAbort ? static_cast<int>(failure.a & 0xff) : 0;
  return code != 0 ? code : 1;
}

}  // namespace

Relay::Relay(const Communicator& world, const RankMap& ranks,
             const std::vector<std::unique_ptr<DomainMemory>>& domains, std::optional<int> pinnedFor,
             const std::function<void()>& onThreadStart)
    : switchboard_(world, ranks, domains),
      staging_([pinnedFor](std::size_t bytes) { return allocateHost(bytes, pinnedFor); }),
      transfers_(switchboard_, staging_, onThreadStart),
      splits_(switchboard_, staging_, world),
      receiver_([this](const Cell& cell, const char* payload, int process) {
        fromProcess(cell, payload, process);
      }),
      alone_(world.size() == 1) {}

void Relay::passOn(const Port& from, Cell envelope) {
  Port* to = switchboard_.portOf(envelope.destination);
  const char* payload = toAddress(envelope.body[1]);
  if ((envelope.flags & bounced) != 0) {
    if (to != nullptr) landings_.offer(*to, envelope, payload, Rates::Source::bounce);
  } else if ((envelope.flags & (inlined | privateFrom)) == 0) {
    const MemoryKind kind = gpuSystem().locate(payload).kind;
    // What CUDA does not know, only the slot itself can read.
    if (from.memory().onGpu() && kind == MemoryKind::host) envelope.flags |= privateFrom;
    if (!from.memory().onGpu() && kind != MemoryKind::device && to != nullptr)
      landings_.offer(*to, envelope, payload,
                      kind == MemoryKind::pinned ? Rates::Source::pinned : Rates::Source::pageable);
  }
  switchboard_.forward(envelope);
}

void Relay::grantScratch(Port& port, const Cell& cell) {
  try {
    port.grantScratch(cell);
  } catch (const std::runtime_error& error) {
    throw JobFailure(
        fmt::format("{}: {}: no room for {} bytes of scratch memory: {}",
                    switchboard_.ranks().describe(cell.source),
                    describeWait(static_cast<Call>(cell.flags), noRank, anyTag), cell.body[0], error.what()),
        1);
  }
}

void Relay::fromRank(Port& port, const Cell& cell) {
  switch (cell.kind) {
    case Kind::message: return passOn(port, cell);
    case Kind::complete:
      if ((cell.flags & landed) != 0) landings_.release(port, toAddress(cell.body[0]));
      return switchboard_.forward(cell);
    case Kind::fetch: return transfers_.fetch(cell);
    case Kind::bulk: return transfers_.broadcast(cell);
    case Kind::copied:
      return (cell.body[0] & Splits::tableToken) != 0 ? splits_.filled(cell.body[0])
                                                      : transfers_.copied(cell);
    case Kind::split: return splits_.ask(cell);
    case Kind::leave: return splits_.leave(port, cell);
    case Kind::scratch: return grantScratch(port, cell);
    case Kind::failure: {
      FailureRecord failure{};
      std::memcpy(&failure, cell.body, sizeof failure);
      throw JobFailure(fmt::format("{}: {}", switchboard_.ranks().describe(cell.source),
                                   explain(failure, cell.source, port.memory().onGpu())),
                       exitStatusOf(failure));
    }
    default: return switchboard_.forward(cell);
  }
}

void Relay::fromProcess(Cell cell, const char* payload, int process) {
  if (cell.kind == Kind::chunk) return transfers_.serve(cell, process);
  if (cell.kind == Kind::copied) return transfers_.hear(cell);
  if (cell.kind == Kind::split) return splits_.enrol(cell);
  if (cell.kind == Kind::roster) return splits_.hear(cell, process);
  if (cell.kind == Kind::census || cell.kind == Kind::inquest) {
    inquiries_.emplace_back(cell, process);
    return;
  }
  if (cell.kind == Kind::abort) {
    aborters_.push_back(process);
    abortStatus_ = cell.tag;
    return;
  }
  if (cell.kind == Kind::message && (cell.flags & bounced) != 0)
    landings_.offer(*switchboard_.portOf(cell.destination), cell, payload, Rates::Source::pageable);
  switchboard_.forward(cell);
}

bool Relay::readUplink(Port& port, int most) {
  int count = 0;
  for (Cell cell; count < most && port.uplink().take(cell); ++count) fromRank(port, cell);
  cellsRead_ += count;
  return count != 0;
}

void Relay::checkRefusals() {
  for (Port& port : switchboard_.ports())
    if (Cell cell; port.memory().readRefusal(cell)) fromRank(port, cell);
}

void Relay::drainUplinks() {
  checkRefusals();
  for (Port& port : switchboard_.ports()) {
    port.uplink().catchUp();
    readUplink(port, uplinkCells);
  }
}

bool Relay::poll() {
  bool moved = false;
  for (Port& port : switchboard_.ports()) {
    moved |= readUplink(port, cellsPerPass);
    moved |= port.postBacklogs();
  }
  if (!alone_) {
    switchboard_.wire().flush();
    moved |= switchboard_.wire().receive(receiver_);
  }
  for (Port& port : switchboard_.ports()) port.flush();
  return transfers_.poll() || moved;
}

}  // namespace dcgn::detail
