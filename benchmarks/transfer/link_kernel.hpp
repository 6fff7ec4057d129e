// The GPU's end of a link: a kernel that, at each ring of a doorbell, reads or writes a whole payload.
#pragma once

#include "transfer/payload.hpp"

namespace bench {

/// The doorbell's value for a round. The last ring of a launch ends the kernel.
DCGN_RANK constexpr Word ringFor(Word round, bool last) { return 2 * round + (last ? 1 : 0); }

/// Only the kernel writes these.
struct Reply {
  Word round;   ///< the latest that is finished
  Word wrong;   ///< set if a payload differed
  Word gaveUp;  ///< set if the doorbell did not ring in time
};

struct LinkEnd {
  Word* data;
  Word* doorbell;
  Reply* reply;
  unsigned* arrivals;  ///< blocks that have finished the round; 0 between rounds
  Word firstRound;
};

/// Serves one link or two, each with blocks of its own.
void launchLinks(dcgn::Gpu& gpu, const std::vector<LinkEnd>& ends, Direction direction, std::size_t bytes);

}  // namespace bench
