// The first step of an allReduce of one element, or a barrier among peers, where one table is the
// whole communicator and the rank has a warp to read it. It posts what table_exchange.hpp would, which can
// take over.
#pragma once

#include "dcgn/detail/collectives/table_exchange.hpp"
#include "dcgn/detail/group/gpu_groups.hpp"

namespace dcgn::detail {

template <class T, class Op>
inline constexpr bool fitsOneShot = hasCode<T, Op>&& elementBytes<T>() <= sizeof(u64);

/// `T` is void for a barrier.
template <class Group, class T = void, class Op = void>
struct OneShot {
#ifdef __CUDA_ARCH__
  /// After a sync.
  DCGN_OUTLINE bool attempt(Endpoint& self, Member& member, u64 context, const char* in, char* out) {
    const bool replicated = reduces && Group::isReplicated(out);
    Outcome outcome{};
    if (const auto lane = static_cast<u32>(Group::threadRank(self)); lane < tableColumns) {
      outcome = meet(self, member, context, in, lane);
      if (reduces && lane == 0 && outcome.over && !replicated) storeValue(out, outcome.value);
    }
    if (!replicated) return Group::tell(self, outcome.over);
    outcome = Group::tell(self, outcome);
    if (outcome.over) storeValue(out, outcome.value);
    Group::sync(self);
    return outcome.over;
  }

 private:
  static constexpr bool reduces = !std::is_void_v<T>;
  static constexpr u32 bytes = reduces ? elementBytes<T>() : 0, depth = mostInTable / tableColumns;

  struct Outcome {
    u64 value;
    bool over;
  };

  static DCGN_INLINE void storeValue(char* out, u64 value) {
    if constexpr (reduces) copyAligned(reinterpret_cast<T*>(out), &value, bytes);
  }

  /// By the arithmetic of the other paths, whose bits `Op` itself need not give.
  static DCGN_INLINE u64 applyOp(u64 left, u64 right) {
    alignas(u64) char values[2][sizeof(u64)];
    memcpy(values[0], &left, sizeof left);
    memcpy(values[1], &right, sizeof right);
    if constexpr (reduces) reduceElement(BuiltIn::of<T, Op>(), values[0], values[1]);
    memcpy(&left, values[0], sizeof left);
    return left;
  }

  static __device__ __forceinline__ Outcome meet(Endpoint& self, Member& member, u64 context, const char* in,
                                                 u32 lane) {
    Header own = barrierHeader();
    if constexpr (reduces) {
      own = {bytes, 0, Call::allReduce, codeOf<Op>, true, TypeCode::of<T>(), {}};
      if (lane == 0) copyAligned(own.payload, reinterpret_cast<const T*>(in), bytes);
    }
    // A barrier has emptied the L1 cache, so all loads start together, and before the fence.
    const TableSlot tableSlot = member.tables[0];
    const u32 sequence = member.sequence, spinLimit = self.domain.spinLimit;
    const bool declines = declinesTable(self, member, context, tableSlot);
    if (!reduces) release<Scope::system>();  // pairs with the acquire below, or in TableExchange
    if (declines) return {};
    const TableEntry mine = entryOf(own, sequence, tableSlot.round);
    if (lane == 0) postEntry(self, tableSlot, mine);

    const u64* const pairs = tableSlot.table + pairAt(tableSlot, lane, tableSlot.round, 0);
    u64 values[depth] = {};
    DCGN_NO_UNROLL
    for (u32 spins = 0;; ++spins) {
      u64 low[depth], high[depth];
      DCGN_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        low[i] = mine.words[0];
        high[i] = mine.words[1];
        if (lane + i * tableColumns < tableSlot.count)
          loadPair<Scope::system>(pairs + 2 * i * tableColumns, low[i], high[i]);
      }
      u32 difference = 0;
      DCGN_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        difference |= static_cast<u32>((low[i] ^ mine.words[0]) | (high[i] ^ mine.words[1]));
        values[i] = valueIn(low[i], high[i]);
      }
      if (!__any_sync(allLanes, difference != 0)) break;
      if (spins == spinLimit) return {};
    }
    if (lane == 0) leaveTable(member, tableSlot, sequence);
    if constexpr (!reduces) {
      acquire<Scope::system>();
      return {0, true};
    } else {
      DCGN_UNROLL
      for (u32 i = 1; i < depth; ++i)
        if (lane + i * tableColumns < tableSlot.count) values[0] = applyOp(values[0], values[i]);
      const auto op = [](u64 left, u64 right) { return applyOp(left, right); };
      return {reduceLanes(values[0], lesser<u32>(tableSlot.count, tableColumns), op), true};
    }
  }
#else
  static DCGN_INLINE bool attempt(Endpoint&, Member&, u64, const char*, char*) { return false; }
#endif
};

}  // namespace dcgn::detail
