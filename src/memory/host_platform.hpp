#pragma once

namespace dcgn::detail {

/// The device of a buffer of the call that this thread is starting, or -1 if it is in host memory. The call's
/// copies need not ask CUDA again.
int noteBufferOfCall(const void* buffer);

}  // namespace dcgn::detail
