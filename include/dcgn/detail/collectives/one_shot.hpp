// A value of up to 64 bytes that a meeting carries, as packets in its tables. It needs no fence and no second
// meeting, and may be in any memory. The leader's warp keeps it in Endpoint::own on the way.
#pragma once

#include "dcgn/detail/collectives/table.hpp"

namespace dcgn::detail {

enum class ValueUse : u32 {
  none,
  posted,  ///< stays in the sole table, from which the ranks copy what they want
  broadcast,
  reduced
};

/// For a nonblocking collective's value.
DCGN_INLINE ValueUse useOf(u32 bytes, BuiltIn how) {
  return bytes == 0 ? ValueUse::none : how.op == OpCode::none ? ValueUse::broadcast : ValueUse::reduced;
}

/// Which tables a value passes. A level is that of the table that the rank has come to.
template <class Value>
struct ValueWay : Value {
  ValueUse use;

  DCGN_INLINE bool hasResult() const { return use >= ValueUse::broadcast; }

  /// Whether the rank has a value there.
  DCGN_INLINE bool reaches(const Member& member, u32 level) const {
    if (use != ValueUse::broadcast) return this->bytes != 0;
    return static_cast<u32>(this->source - member.place) < (level == 0 ? 1 : member.tables[level - 1].reach);
  }

  /// In which it posts that.
  DCGN_INLINE u32 columnOf(const TableSlot& slot) const {
    return use == ValueUse::broadcast ? slot.count : slot.index;
  }

  /// For the table's first rank. A broadcast's value is there already if it has come from that table.
  DCGN_INLINE bool owesResult(const Member& member, u32 level) const {
    return use == ValueUse::broadcast ? !reaches(member, level + 1) : hasResult();
  }
};

struct SmallValue {
  const char* in;
  char* out;
  bool wantsResult;  ///< nvcc 13.0 cannot compile a choice between a local `out` and null
  u32 bytes;
  int source;      ///< the place of a broadcast's root
  u32 prefix = 0;  ///< how many ranks' values a scan reduces, in the sole table; 0 in any other call
};

DCGN_INLINE u32 wordsIn(u32 bytes) { return (bytes + 7) / 8; }

DCGN_OUTLINE u64 readUnalignedWord(const char* from, int left) {
  return u64{readWord<false>(from + 4, left - 4)} << 32 | readWord<false>(from, left);
}

/// The word at `at`, of a value with that many bytes. It `isAligned` if both are multiples of 4.
DCGN_INLINE u64 readValueWord(const char* value, u32 bytes, u32 at, bool isAligned) {
  const auto left = static_cast<int>(bytes - at);
  return DCGN_USUALLY(isAligned)
             ? u64{readWord<true>(value + at + 4, left - 4)} << 32 | readWord<true>(value + at, 4)
             : readUnalignedWord(value + at, left);
}

/// A blocking collective's value, for the leader's warp.
template <class Group>
struct OneShot : ValueWay<SmallValue> {
  BuiltIn how;

  /// For a rank that has no table.
  DCGN_INLINE void keep(Endpoint& self) const {
    forEachWord(self, in, [&](u32 word, u64 bits) { self.own.value[word] = bits; });
    Group::warpOf(self).sync();
  }

  DCGN_INLINE void post(Endpoint& self, const Member& member, const TableSlot& slot, u32 level) const {
    if (reaches(member, level)) store(self, slot, columnOf(slot), level == 0 ? in : kept(self));
  }

  DCGN_INLINE void postResult(Endpoint& self, const Member& member, const TableSlot& slot, u32 level) const {
    if (owesResult(member, level)) store(self, slot, slot.count, kept(self));
  }

  DCGN_INLINE void takeResult(Endpoint& self, const TableSlot& slot) const {
    const auto warp = Group::warpOf(self);
    warp.each(~0U, [&](u32 lane) {
      DCGN_NO_UNROLL
      for (u32 word = lane; word * sizeof(u64) < bytes; word += warp.size())
        self.own.value[word] = loadWord(self, slot, packetAt(slot, slot.count, word));
    });
    warp.sync();
  }

  /// Whether a reduction's last step can store to `out`, in place of `deliver`.
  DCGN_INLINE bool takesWords() const {
    return allOf(!Group::onHost, wantsResult, (toWord(out) | bytes) % sizeof(u64) == 0,
                 !Group::isReplicated(out));
  }

  DCGN_INLINE void deliver(Endpoint& self) const {
    if (!wantsResult || Group::isReplicated(out)) return;
    if constexpr (Group::onHost && !onGpu) return hostWrite(out, kept(self), bytes);
    const auto warp = Group::warpOf(self);
    warp.sync();
    warp.each(~0U, [&](u32 lane) { write(self, {lane, warp.size()}); });
  }

  /// For all of the rank's threads, at the end.
  DCGN_INLINE void deliverToEachThread(Endpoint& self) const {
    if (!wantsResult || !Group::isReplicated(out)) return;
    write(self, {0, 1});
    Group::syncBlocks(self);  // the buffer may be a block's
  }

 private:
  static DCGN_INLINE const char* kept(const Endpoint& self) {
    return reinterpret_cast<const char*>(self.own.value);
  }

  DCGN_INLINE void write(const Endpoint& self, Tile tile) const {
    const u32 width = DCGN_USUALLY((toWord(out) | bytes) % 4 == 0) ? 4 : 1;
    DCGN_NO_UNROLL
    for (u32 at = width * tile.index; at < bytes; at += width * tile.size) {
      const auto word = static_cast<u32>(self.own.value[at / sizeof(u64)] >> at % sizeof(u64) * 8);
      DCGN_USUALLY(width == 4) ? writeWord<true>(out + at, 4, word) : void(out[at] = static_cast<char>(word));
    }
  }

  /// Calls `put(word, bits)` in some lane, for each word of the leader's `from`.
  template <class Put>
  DCGN_INLINE void forEachWord(Endpoint& self, const char* from, Put put) const {
    if constexpr (Group::onHost && !onGpu) {
      if (from != kept(self)) hostRead(self.own.value, from, bytes);
      from = kept(self);
    }
    const auto warp = Group::warpOf(self);
    const u32 lanes = Group::isReplicated(from) ? 1 : warp.size();
    const bool isAligned = (toWord(from) | bytes) % 4 == 0;
    warp.each(~0U, [&](u32 lane) {
      DCGN_NO_UNROLL
      for (u32 at = lane < lanes ? lane * sizeof(u64) : bytes; at < bytes; at += lanes * sizeof(u64))
        put(at / sizeof(u64), readValueWord(from, bytes, at, isAligned));
    });
  }

  DCGN_INLINE void store(Endpoint& self, const TableSlot& slot, u32 column, const char* from) const {
    forEachWord(self, from,
                [&](u32 word, u64 bits) { storeWord(self, slot, packetAt(slot, column, word), bits); });
  }
};

}  // namespace dcgn::detail
