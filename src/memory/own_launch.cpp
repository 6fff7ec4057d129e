#include "memory/own_launch.hpp"

#include <unistd.h>

#include "memory/deferred_free.hpp"

namespace dcgn::detail {
namespace {

// The values of Launch::stream beside otherStream.
constexpr u32 legacyStream = 1;
u32 streamOfThisThread() { return legacyStream + static_cast<u32>(gettid()); }

}  // namespace

Launch ownLaunchOn(std::optional<CUstream_st*> stream, DefaultStream zero) {
  DeferredFree::instance().userLaunchQueued();
  if (!stream) return {ownLaunch, otherStream, impossibleBytes};
  const auto which = *stream != nullptr ? static_cast<DefaultStream>(toWord(*stream)) : zero;
  return {ownLaunch,
          which == DefaultStream::legacy      ? legacyStream
          : which == DefaultStream::perThread ? streamOfThisThread()
                                              : otherStream,
          impossibleBytes};
}

void noteOwnLaunch(Launch& launch, DefaultStream zero) {
  if (const auto stream = gpuSystem().streamBeingLaunchedOn()) launch = ownLaunchOn(stream, zero);
}

bool isDefaultStreamOfThisThread(u32 stream) {
  return stream == legacyStream || stream == streamOfThisThread();
}

}  // namespace dcgn::detail
