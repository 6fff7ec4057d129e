#pragma once

#include "dcgn/detail/platform/primitives.hpp"
#include "device/copy_cost_model.hpp"

namespace dcgn::detail {

/// One copy to or from a rank's buffer that the CPU cannot make.
struct CopyRequest {
  /// The buffer's owner, which decides who can copy besides the copy kernel and the DMA engines.
  enum class Owner {
    cpuRank,        ///< only the DMA engines can copy
    asynchronous,   ///< a slot's nonblocking request, which may outlive its kernel
    blocking,       ///< a slot in a blocking call
    privateMemory,  ///< only the slot's own threads can reach the buffer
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
