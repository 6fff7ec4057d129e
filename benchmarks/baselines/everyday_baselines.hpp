#pragma once

#include "patterns/sweep.hpp"

namespace bench {

/// One of blockBaselines(), under the same conditions.
Comparison bareStores();

/// The sketch, the bare stores and the bare barrier, with a block of the current GPU for each rank. No other
/// kernel may be running, and no rank may be idle.
std::vector<Comparison> blockBaselines();

}  // namespace bench
