// A kernel that only occupies a part of the GPU, as one does whose ranks wait for a message.
#pragma once

#include <functional>

#include "support/stream.hpp"

namespace samples {

/// Calls `work` while a kernel waits on `stream`, with a block for every fourth multiprocessor. `work` must
/// not wait for the whole GPU, as cudaFree does. If it takes 10 s, the kernel gives up and the job ends.
void whileKernelWaits(const Stream& stream, const std::function<void()>& work);

}  // namespace samples
