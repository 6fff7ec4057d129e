// A nonblocking reduction's pass over its inputs. Any kernel of the slot may make it, the library's own too,
// so the order of the operations does not depend on the threads: one of them reduces an element over a whole
// run of the inputs, in order.
#pragma once

#include "dcgn/detail/collectives/slices.hpp"

namespace dcgn::detail {

struct OrderedFold {
  BuiltIn how;
  u32 inputCount;
  const char* inputs;
  u32 inputStep;   ///< from one to the next
  bool arePosted;  ///< they are a row of Posted, with the addresses of the elements
  u32 first;       ///< the byte of each input at which this rank's part starts
  u32 bytes;       ///< of that part
  u32 runs;
  char* to;            ///< gets each run's totals in turn
  const Posted* head;  ///< without `to`, their place is in its output, from `headsFirst` on
  u32 headsFirst;

  DCGN_INLINE Words load(u32 input, u32 at) const {
    const char* const place = inputs + input * inputStep;
    return loadElement(how,
                       (arePosted ? reinterpret_cast<const Posted*>(place)->in.data : place) + (first + at));
  }
};

/// For all of the rank's threads. A sync must follow.
template <class Group>
DCGN_OUTLINE void foldInOrder(const Endpoint& self, const OrderedFold& fold) {
#ifndef __CUDA_ARCH__
  const DefaultRounding rounding;  // the rank's thread and the progress thread may differ in theirs
#endif
  const auto threads = [&] { return static_cast<u32>(Group::threadCount(self)); };
  // The loads below come one after another, so these bring the first into the cache.
  DCGN_NO_UNROLL
  for (u32 input = Group::threadRank(self); !Group::isOneThread && input < fold.inputCount;
       input += threads())
    unhoisted(static_cast<u32>(fold.load(input, 0).words[0]));
  DCGN_NO_UNROLL
  for (u32 item = Group::threadRank(self); item * fold.how.stride < fold.runs * fold.bytes;
       item += threads()) {
    const u32 run = item * fold.how.stride / fold.bytes, at = item * fold.how.stride % fold.bytes;
    const u32 end = (run + 1) * fold.inputCount / fold.runs;
    u32 input = run * fold.inputCount / fold.runs;
    Words total = fold.load(input, at);
    DCGN_NO_UNROLL
    while (++input < end) total = reduceByCode(fold.how, total, fold.load(input, at));
    char* const to = fold.to != nullptr ? fold.to : fold.head->out.data + fold.headsFirst;
    storeElement(fold.how, to + item * fold.how.stride, total);
  }
}

}  // namespace dcgn::detail
