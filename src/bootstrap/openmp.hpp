// Under OMP_PROC_BIND or OMP_PLACES, a program's OpenMP runtime binds the main thread to one place before
// main begins. The library links no OpenMP, and asks the one that the program has.
#pragma once

#include "bootstrap/affinity.hpp"

namespace dcgn::detail {

/// The CPUs of all places. Empty unless OpenMP binds threads.
Cpus openMpCpus();

/// Has OpenMP bind the calling thread now, so that it does not undo a later binding at the thread's first
/// parallel region. False unless it binds threads.
bool takeOpenMpPlace();

}  // namespace dcgn::detail
