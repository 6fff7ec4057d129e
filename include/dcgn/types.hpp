// The constants and small values that communicators take and return.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dcgn/detail/platform/macros.hpp"

namespace dcgn {

inline constexpr int anySource = -1;
inline constexpr int noRank = -2;
inline constexpr int anyTag = -1;
inline constexpr int maxTag = 0x7fffffff;
/// For split: this rank joins no communicator.
inline constexpr int noColor = -1;

/// For split. Under `gpu`, a process's CPU ranks stay together.
enum class Locality : std::uint8_t { gpu, process, node };

enum class Error : std::uint8_t {
  none,
  truncated,        ///< the message was longer than the receive buffer
  badRank,          ///< a destination, source or root outside the communicator
  badTag,           ///< a tag outside 0 to maxTag
  badBuffer,        ///< a null buffer with a count above zero
  badCount,         ///< a count whose size in bytes no memory can hold, such as a negative one
  badRequest,       ///< a copy of a request that has already completed
  badCommunicator,  ///< a communicator that is null, or has been released
  badStride,        ///< a receive buffer whose blocks overlap
};

/// `count` blocks of `blockLength` elements, each of which starts `stride` elements after the last: MPI's
/// vector type.
struct Strided {
  std::size_t count, blockLength, stride;
};

struct CommStatus {
  int source = anySource;
  int tag = anyTag;
  std::size_t bytes = 0;  ///< written to the receive buffer; for a probe, the message's length
  Error error = Error::none;

  template <class T>
  DCGN_RANK std::size_t count() const {
    return bytes / sizeof(T);
  }
};

/// A nonblocking call in progress. It belongs to the rank that made it, which must wait for it or test it.
struct [[nodiscard]] Request {
  std::uint32_t handle = 0;  ///< opaque

  DCGN_RANK explicit operator bool() const { return handle != 0; }
};

}  // namespace dcgn
