#pragma once

#include <future>
#include <vector>

#include "base/wait_report.hpp"
#include "memory/domain_memory.hpp"

namespace dcgn::detail {

/// Finds, for a report, the receives that slots have posted. They lie in device memory, and a copy from there
/// may block behind the very thing that is being reported, so another thread makes it.
class PostedReceives {
 public:
  /// The first posted receive of each slot of these GPUs. It is empty if they cannot be read in good time.
  std::vector<Wait> find(std::vector<const DomainMemory*> gpus);

 private:
  std::future<std::vector<Wait>> search_;
};

}  // namespace dcgn::detail
