// The parts that a rank copies within its segment.
#pragma once

#include "dcgn/detail/collectives/parts.hpp"

namespace dcgn::detail {

enum class PartWay : u8 {
  fromSenders,
  toRoot,    ///< of a gather, so that all ranks share the work
  fromHead,  ///< which has got all of them
  listed,    ///< in a CopyList
  unstage    ///< from the scratch to an output that the segment cannot address
};

/// `mayVary` and `mayRotate` are false where the compiler need not allow for varying parts, or for an
/// allToAll in place. It holds what it needs of the communicator, since a meeting empties the L1 cache.
template <class Group, bool mayVary, bool mayRotate>
class Pull {
 public:
  /// `others` are the places of the senders, or of the root. `rotates` for an allToAll.
  DCGN_INLINE Pull(const Member& member, const Posted* posted, Range others, PartWay way, bool rotates)
      : posted_(posted),
        order_(member.order),
        others_(others),
        firstPlace_(member.firstPlace),
        own_(member.index()),
        rank_(member.rank),
        way_(way),
        rotates_(rotates) {}

  /// Once the segment has met.
  DCGN_INLINE PartCopy at(Endpoint& self, u32 part) const {
    const int place = placeOf(part), other = place - firstPlace_;
    const auto isInPlace = [&](int index) {
      return mayRotate && rotates_ && postedBy(index).in.data == postedBy(index).out.data;
    };
    const bool isOursInPlace = isInPlace(own_), isTheirsInPlace = isInPlace(other);
    const bool gives = way_ == PartWay::toRoot, isFromHead = way_ == PartWay::fromHead;
    const int sender = gives ? own_ : isFromHead ? 0 : other, receiver = gives ? other : own_;
    const int ofSender = gives ? rank_ : rankAt(place);
    const Part from = partOf<mayVary>(isFromHead ? postedBy(0).out : postedBy(sender).in,
                                      isFromHead ? ofSender : rank_),
               to = partOf<mayVary>(postedBy(receiver).out, ofSender);
    if (mayVary && DCGN_RARELY(from.bytes != to.bytes))
      return PartCopies<Group>::noteMismatch(
          self, {firstPlace_ + receiver, firstPlace_ + sender, to.bytes, from.bytes});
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
    const int place = others_.first + static_cast<int>(part) + (own_ < others_.size() ? own_ : 0);
    return place < others_.end ? place : place - others_.size();
  }
  DCGN_INLINE int rankAt(int place) const { return DCGN_RARELY(order_ != nullptr) ? order_[place] : place; }
  DCGN_INLINE const Posted& postedBy(int index) const { return inGlobalMemory(posted_)[index]; }

  const Posted* posted_;
  const int* order_;
  Range others_;
  int firstPlace_, own_, rank_;
  PartWay way_;
  bool rotates_;
};

}  // namespace dcgn::detail
