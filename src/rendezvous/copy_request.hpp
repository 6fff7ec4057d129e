#pragma once

#include "dcgn/detail/platform/primitives.hpp"
#include "device/copy_cost_model.hpp"

namespace dcgn::detail {

/// One copy to or from a rank's buffer that the CPU cannot make.
struct CopyRequest {
  /// Who can copy it, apart from the helper kernel and the copy engines.
  enum class Owner {
    cpuRank,        ///< a CPU rank, so only the engines
    asynchronous,   ///< a slot's nonblocking request, which may outlive its kernel
    blocking,       ///< a slot in a blocking call
    privateMemory,  ///< a slot's private memory, which nothing else reaches
  };

  char* to;
  const char* from;
  u64 bytes;
  Way way;
  Owner owner;
  int rank, device;
  u32 token;
};

}  // namespace dcgn::detail
