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
    u64 bytes;

    DCGN_INLINE u64 usual() const { return static_cast<u32>(bytes) / greater(count, 1U); }
  };

  /// Takes the next place, and returns what lies before that.
  static DCGN_INLINE Extent add(Endpoint& self, u32 bytes) {
    return extentOf(fetchAdd(&self.listedCopies, u64{bytes} << countBits | 1));
  }

  /// For all of the rank's threads. It syncs, and the next list starts empty.
  static DCGN_INLINE Extent close(Endpoint& self) {
    Group::sync(self);
    return extentOf(Group::tell(self, Calls<Group>::leads(self) ? exchange(&self.listedCopies, 0) : 0));
  }

 private:
  static constexpr u32 countBits = 24;

  static DCGN_INLINE Extent extentOf(u64 word) {
    return {static_cast<u32>(word) & lanesBelow(countBits), word >> countBits};
  }
};

}  // namespace dcgn::detail
