// What becomes of a Runtime that is still there when the program calls exit, or returns from main.
#pragma once

#include <memory>

#include "base/exit_handlers.hpp"

namespace dcgn::detail {

class Process;

/// Call once the process has started, CUDA included, so that its handler runs before CUDA's. Up to `threads`
/// threads may call exit at once.
void watchForExit(std::unique_ptr<Process>& owner, int threads);
// A static Runtime's destructor is put on exit's list after that handler, and so would run first.
/// Makes the handler run before all destructors, if this thread calls exit.
void watchThisThread();
/// Makes the handler run before the destructors that are registered by now, whichever thread calls exit. Only
/// the first call counts.
void outrunDestructors();

/// Destroys the process, unless exit has ended its job, or this is a forked child.
void destroyUnlessGone(std::unique_ptr<Process>& owner);
/// Null while there is no Runtime.
Process* runningProcess();

}  // namespace dcgn::detail
