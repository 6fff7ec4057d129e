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

/// `slot` is the host's copy. The slot may be running, so nothing that was read is trusted as an index.
std::optional<Wait> firstPostedReceive(const DomainMemory& memory, const Endpoint& slot) {
  const u32 index = slot.posted.first;
  if (index < firstUserRecord || index >= slot.domain.recordsEach) return std::nullopt;
  const RequestRecord record = memory.read(slot.records + index).front();
  if (record.state != posted) return std::nullopt;
  const bool collective = record.call >= Call::barrier;
  return Wait{slot.rank, record.call, collective ? noRank : record.peer, collective ? anyTag : record.tag,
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
