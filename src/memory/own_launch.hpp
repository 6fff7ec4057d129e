// What the library learns of the kernels that a program launches itself on the slots.
#pragma once

#include <optional>

#include "dcgn/slots.hpp"

namespace dcgn::detail {

/// Notes a launch on that stream, if it is known, which the calling thread is about to make.
Launch ownLaunchOn(std::optional<CUstream_st*> stream, DefaultStream zero);

/// Whether a Launch::stream is the legacy stream, or the calling thread's own default stream.
bool isDefaultStreamOfThisThread(u32 stream);

}  // namespace dcgn::detail
