#include "relay.hpp"

#include <fmt/format.h>

#include "diagnostics.hpp"
#include "host_memory.hpp"

namespace dcgn::detail {
namespace {

/// Room for payloads that came with their envelopes and are not matched yet.
constexpr std::size_t landingBytes = std::size_t{16} << 20;
constexpr int cellsPerPass = 256;

int exitStatusOf(const FailureRecord& failure) {
  const int code = failure.what == Failure::userAbort ? static_cast<int>(failure.a & 0xff) : 0;
  return code != 0 ? code : 1;
}

}  // namespace

Relay::Relay(const Communicator& world, const RankMap& ranks,
             const std::vector<std::unique_ptr<DomainMemory>>& domains, std::optional<int> pinnedFor)
    : switchboard_(world, ranks, domains),
      staging_([pinnedFor](std::size_t bytes) { return allocateHost(bytes, pinnedFor); }),
      transfers_(switchboard_, staging_),
      receiver_([this](const Cell& cell, const char* payload, int process) {
        fromProcess(cell, payload, process);
      }),
      alone_(world.size() == 1) {}

void Relay::fromRank(Port& port, Cell cell) {
  switch (cell.kind) {
    case Kind::message:
      if ((cell.flags & bounced) != 0 && switchboard_.portOf(cell.destination) != nullptr)
        cell.flags |= reachable;
      return switchboard_.forward(cell);
    case Kind::complete:
      if ((cell.flags & landed) != 0) landedBytes_ -= staging_.give(toAddress(cell.body[0]));
      return switchboard_.forward(cell);
    case Kind::fetch: return transfers_.fetch(cell);
    case Kind::copied: return transfers_.copied(static_cast<u32>(cell.body[0]));
    case Kind::scratch: try { return port.grantScratch(cell.source, cell.body[0]);
      } catch (const std::runtime_error& error) {
        throw JobFailure(fmt::format("{}: {}: no room for {} bytes of scratch memory: {}",
                                     switchboard_.ranks().describe(cell.source),
                                     describeWait(static_cast<Call>(cell.request), noRank, anyTag),
                                     cell.body[0], error.what()),
                         1);
      }
    case Kind::failure: {
      FailureRecord failure{};
      std::memcpy(&failure, cell.body, sizeof failure);
      throw JobFailure(fmt::format("{}: {}", switchboard_.ranks().describe(cell.source),
                                   explain(failure, port.memory().onGpu())),
                       exitStatusOf(failure));
    }
    default: return switchboard_.forward(cell);
  }
}

void Relay::fromProcess(Cell cell, const char* payload, int process) {
  if (cell.kind == Kind::chunk) return transfers_.serve(cell, process);
  if (cell.kind == Kind::abort) {
    aborters_.push_back(process);
    abortStatus_ = cell.tag;
    return;
  }
  // Without room the payload is dropped: the sender keeps it until the match, and it is fetched then.
  if (cell.kind == Kind::message && (cell.flags & bounced) != 0 && landedBytes_ < landingBytes) {
    char* landing = staging_.take(cell.body[0]);
    landedBytes_ += BlockPool::blockSize(cell.body[0]);
    std::memcpy(landing, payload, cell.body[0]);
    cell.body[1] = toWord(landing);
    cell.flags |= reachable | landed;
  }
  switchboard_.forward(cell);
}

bool Relay::readUplink(Port& port, int most) {
  int count = 0;
  for (Cell cell; count < most && port.take(cell); ++count) fromRank(port, cell);
  return count != 0;
}

void Relay::drainUplinks() {
  for (Port& port : switchboard_.ports()) readUplink(port, uplinkCells);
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
  return transfers_.poll() || moved;
}

}  // namespace dcgn::detail
