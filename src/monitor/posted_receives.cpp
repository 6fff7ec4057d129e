#include "monitor/posted_receives.hpp"

#include <optional>

#ifdef __SANITIZE_THREAD__
extern "C" void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" void AnnotateIgnoreReadsEnd(const char* file, int line);
#endif

namespace dcgn::detail {
namespace {

/// Well within the time that process 0 waits for a reply.
constexpr std::chrono::milliseconds patience{500};

/// `slot` is the host's copy. The slot may be running, so no link between its records is followed.
std::optional<Wait> firstPostedReceive(const DomainMemory& memory, const Endpoint& slot) {
  if ((slot.window | slot.queuedCount) == 0) return std::nullopt;
  const std::vector<RequestRecord> records = memory.read(slot.records, slot.domain.recordsEach);
  const RequestRecord* first = nullptr;
  for (const RequestRecord& record : records)
    if (record.state == RequestState::posted && &record != &records[blockingReceive] &&
        (first == nullptr || record.order < first->order))
      first = &record;
  if (first == nullptr) return std::nullopt;
  const bool collective = first->call >= Call::barrier;
  return Wait{slot.rank, first->call, collective ? noRank : first->peer, collective ? anyTag : first->tag,
              noRank,    anyTag};
}

std::vector<Wait> search(const std::vector<const DomainMemory*>& gpus) {
#ifdef __SANITIZE_THREAD__
  AnnotateIgnoreReadsBegin(__FILE__, __LINE__);  // the mock GPU's slots are threads, which may be running
#endif
  std::vector<Wait> found;
  for (const DomainMemory* memory : gpus) {
    try {
      for (const Endpoint& slot : memory->read(memory->endpoints(), memory->rankCount()))
        if (const std::optional<Wait> receive = firstPostedReceive(*memory, slot)) found.push_back(*receive);
    } catch (const std::runtime_error&) {
      // The GPU has failed or been reset, and the rest of the report still holds.
    }
  }
#ifdef __SANITIZE_THREAD__
  AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
#endif
  return found;
}

}  // namespace

std::vector<Wait> PostedReceives::find(std::vector<const DomainMemory*> gpus) {
  const auto ends = [&](std::chrono::milliseconds within) {
    return search_.wait_for(within) == std::future_status::ready;
  };
  if (gpus.empty() || (search_.valid() && !ends({}))) return {};
  try {
    search_ = std::async(std::launch::async, search, std::move(gpus));
  } catch (const std::system_error&) {
    return {};
  }
  return ends(patience) ? search_.get() : std::vector<Wait>();
}

}  // namespace dcgn::detail
