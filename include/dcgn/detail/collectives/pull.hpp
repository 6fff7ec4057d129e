// The parts that a rank copies from the senders of its segment, or all of them from its head.
#pragma once

#include "dcgn/detail/collectives/parts.hpp"

namespace dcgn::detail {

/// `mayVary` and `mayRotate` are false where the compiler need not allow for varying parts, or for an
/// allToAll in place. It holds what it needs of the communicator, since a meeting empties the L1 cache.
template <class Group, bool mayVary, bool mayRotate>
class Pull {
 public:
  /// `senders` are places. `rotates` for an allToAll.
  DCGN_INLINE Pull(const Member& member, const Posted* posted, Range senders, bool isFromHead, bool rotates)
      : posted_(posted),
        order_(member.order),
        senders_(senders),
        firstPlace_(member.firstPlace),
        own_(member.index()),
        rank_(member.rank),
        isFromHead_(isFromHead),
        rotates_(rotates) {}

  /// Once the segment has met.
  DCGN_INLINE PartCopy at(Endpoint& self, u32 part) const {
    const int place = placeOf(part), other = place - firstPlace_;
    const auto isInPlace = [&](int index) {
      return mayRotate && rotates_ && postedBy(index).in.data == postedBy(index).out.data;
    };
    const bool isOursInPlace = isInPlace(own_), isTheirsInPlace = isInPlace(other);
    const Part from = source(place), to = target(place);
    if (mayVary && DCGN_RARELY(from.bytes != to.bytes))
      return PartCopies<Group>::noteMismatch(
          self, {firstPlace_ + own_, isFromHead_ ? firstPlace_ : place, to.bytes, from.bytes});
    if (DCGN_USUALLY(!anyOf(isOursInPlace, isTheirsInPlace)) || other == own_)
      return {to.data, from.data, to.bytes, nullptr};
    // A buffer in place has each part replaced as it is read, so one rank of the two moves both.
    const bool movesBoth = !isOursInPlace || (isTheirsInPlace && (own_ < other) == ((own_ + other) % 2 == 0));
    const Part refill = partOf<mayVary>(postedBy(own_).in, rankAt(place));
    return movesBoth && refill.bytes == to.bytes ? PartCopy{to.data, from.data, to.bytes, refill.data}
                                                 : PartCopy{};
  }

 private:
  /// Each rank starts with another sender.
  DCGN_INLINE int placeOf(u32 part) const {
    const int place = senders_.first + static_cast<int>(part) + (own_ < senders_.size() ? own_ : 0);
    return place < senders_.end ? place : place - senders_.size();
  }
  DCGN_INLINE int rankAt(int place) const { return DCGN_RARELY(order_ != nullptr) ? order_[place] : place; }
  DCGN_INLINE const Posted& postedBy(int index) const { return inGlobalMemory(posted_)[index]; }
  DCGN_INLINE Part source(int place) const {
    return isFromHead_ ? partOf<mayVary>(postedBy(0).out, rankAt(place))
                       : partOf<mayVary>(postedBy(place - firstPlace_).in, rank_);
  }
  DCGN_INLINE Part target(int place) const { return partOf<mayVary>(postedBy(own_).out, rankAt(place)); }

  const Posted* posted_;
  const int* order_;
  Range senders_;
  int firstPlace_, own_, rank_;
  bool isFromHead_, rotates_;
};

}  // namespace dcgn::detail
