// Messages whose buffer is blocks at a fixed distance. The rank's threads pack them in its scratch, so the
// other side may have any layout.
#pragma once

#include "dcgn/detail/p2p/calls.hpp"

namespace dcgn::detail {

/// A Strided, in bytes.
struct Blocks {
  u64 total, length, stride;

  DCGN_INLINE bool contiguous() const { return total <= length || stride == length; }
};

DCGN_INLINE Blocks blocksOf(const Strided& layout, u64 each) {
  const u64 length = bytesOf(layout.blockLength, each), stride = bytesOf(layout.stride, each);
  const u64 total = bytesOf(layout.count, length);
  const bool fits = total == 0 || bytesOf(layout.count - 1, stride) < impossibleBytes;
  return {fits ? total : impossibleBytes, length, stride};
}

template <class Word>
DCGN_INLINE void copyBlockWords(Tile tile, const BlockCopy& copy) {
  const u64 perBlock = copy.length / sizeof(Word);
  DCGN_NO_UNROLL
  for (u64 word = tile.index; word < copy.bytes / sizeof(Word); word += tile.size) {
    const u64 block = perBlock == 1 ? word : word / perBlock,
              within = (word - block * perBlock) * sizeof(Word);
    *reinterpret_cast<Word*>(copy.to + block * copy.toStride + within) =
        *reinterpret_cast<const Word*>(copy.from + block * copy.fromStride + within);
  }
}

template <class Group>
DCGN_INLINE void shareBlockCopy(const Endpoint& self, BlockCopy copy) {
  const Tile tile = Group::tileOf(self, copy.to, copy.from);
  if (tile.size == 0) return;
  const u64 alignment =
      toWord(copy.to) | toWord(copy.from) | copy.toStride | copy.fromStride | copy.length | copy.bytes;
  if (alignment % 8 == 0) return copyBlockWords<u64>(tile, copy);
  if (alignment % 4 == 0) return copyBlockWords<u32>(tile, copy);
  copyBlockWords<u8>(tile, copy);
}

/// For all of the rank's threads, from the leader's blocks to every thread's. It ends with a sync.
template <class Group>
DCGN_OUTLINE void copyBlocks(Endpoint& self, const BlockCopy& what) {
  if constexpr (Group::onHost && !onGpu)
    hostCopyBlocks(what);
  else
    shareBlockCopy<Group>(self, what);
  Group::sync(self);
}

template <class Group>
struct StridedCalls {
  using Calls = detail::Calls<Group>;

  /// After a sync. `call` is send, recv or sendRecv; a side that it lacks has the peer noRank.
  DCGN_OUTLINE CommStatus exchange(Endpoint& self, Call call, Operation send, Blocks out, Operation receive,
                                   Blocks in) {
    // The plain call refuses a bad buffer without touching it.
    const auto needsPacking = [](const Operation& side, const Blocks& blocks) {
      return side.peer != noRank && !blocks.contiguous() && isBuffer(side.buffer, side.bytes);
    };
    const bool packs = needsPacking(send, out), unpacks = needsPacking(receive, in);
    if (unpacks && in.stride < in.length)
      return {anySource, anyTag, 0, Calls::refuse(self, call, Error::badStride, in.stride, in.length)};
    const u64 staged = packs ? (out.total + 15) / 16 * 16 : 0;
    char* const target = receive.buffer;
    if (packs || unpacks) {
      Calls::reserveScratch(self, call, staged + (unpacks ? in.total : 0));
      Group::sync(self);
    }
    if (packs) {
      copyBlocks<Group>(self,
                        {self.scratch.data, send.buffer, out.length, out.stride, out.length, out.total});
      send.buffer = self.scratch.data;
    }
    if (unpacks) receive.buffer = self.scratch.data + staged;
    const CommStatus status = call == Call::send   ? Calls::send(self, call, send, 0)
                              : call == Call::recv ? Calls::receive(self, call, receive)
                                                   : Calls::sendReceive(self, call, send, receive, 0);
    if (unpacks)
      copyBlocks<Group>(self, {target, receive.buffer, in.stride, in.length, in.length, status.bytes});
    return status;
  }
};

}  // namespace dcgn::detail
