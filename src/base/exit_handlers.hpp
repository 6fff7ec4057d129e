// Exit handlers and forked children, for the parts of the library that know no Runtime.
#pragma once

namespace dcgn::detail {

/// Registers the handler `threads` times. Each thread that calls exit takes a handler off the list, so this
/// leaves one for every such thread.
void addExitHandlers(void (*handler)(int status, void* argument), int threads, void* argument = nullptr);

/// `end` ends the runtime, and returns whether other threads may still be at work. Up to `threads` threads
/// may call exit at once.
void setRuntimeEnd(bool (*end)(int status), int threads);

/// For a library whose own exit handlers, which are on the list by now, need something closed first. `close`
/// runs after the runtime has ended, perhaps several times. A forked child skips those handlers.
void closeAtExit(void (*close)());

/// A child has none of the library's threads, and must leave MPI and CUDA alone.
bool isForkedChild();

}  // namespace dcgn::detail
