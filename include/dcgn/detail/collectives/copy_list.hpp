// A list of copies in a rank's scratch, to which all of its threads add at once.
#pragma once

#include "dcgn/detail/collectives/parts.hpp"

namespace dcgn::detail {

struct ListedCopy {
  char *to, *from;
  u64 bytes;
};

template <class Group>
class CopyList {
 public:
  struct Extent {
    u32 count;
    bool isRefused;  ///< and so has no copies
    u64 bytes;

    DCGN_INLINE u64 usual() const { return static_cast<u32>(bytes) / greater(count, 1U); }
  };

  /// Takes the next place, and returns what lies before that.
  static DCGN_INLINE Extent add(Endpoint& self, u32 bytes) {
    return extentOf(fetchAdd(&self.listedCopies, u64{bytes} << countBits | 1));
  }

  /// For any thread. None of the copies is to be made.
  static DCGN_INLINE void refuse(Endpoint& self) { setBits(&self.listedCopies, refusedBit); }

  /// For all of the rank's threads. It syncs, and the next list starts empty.
  static DCGN_INLINE Extent close(Endpoint& self) {
    Group::sync(self);
    const u64 word = Group::tell(self, Calls<Group>::leads(self) ? exchange(&self.listedCopies, 0) : 0);
    return (word & refusedBit) ? Extent{0, true, 0} : extentOf(word);
  }

 private:
  static constexpr u32 countBits = 24;
  static constexpr u64 refusedBit = u64{1} << 63;

  static DCGN_INLINE Extent extentOf(u64 word) {
    return {static_cast<u32>(word) & lanesBelow(countBits), false, word >> countBits};
  }
};

}  // namespace dcgn::detail
