// The least that an engine must do to match messages by source and tag. A block's first warp does the
// matching, with a lane for each queue entry, and all of its threads copy.
//
// It is only fit for timing. It has one route and one communicator, no wildcards, and no check of arguments.
// It returns credits but never waits for one, so it relies on the patterns: in those, a rank is never more
// than two rounds of messages ahead of their receivers.
#include <cstdint>

#include "baselines/blocks.cuh"
#include "baselines/everyday_kernels.hpp"
#include "common/cuda_check.hpp"

namespace bench {
namespace {

constexpr unsigned lanes = 32, allLanes = ~0U;
constexpr unsigned inboxCells = 256, cellsInOnePoll = 8, sendBuffers = 2 * Everyday::window;
constexpr unsigned packetWords = 3;

/// Data that carries its own valid flag, so that no fence is needed. This takes a 16-byte access to be
/// indivisible, which the hardware grants though PTX does not promise it.
struct alignas(16) Packet {
  unsigned words[packetWords];
  unsigned flag;
};

__device__ void publish(Packet* to, const Packet& packet) {
  asm volatile("st.relaxed.gpu.global.v4.b32 [%4], {%0, %1, %2, %3};"
               :
               : "r"(packet.words[0]), "r"(packet.words[1]), "r"(packet.words[2]), "r"(packet.flag), "l"(to)
               : "memory");
}

__device__ Packet peek(const Packet* from) {
  Packet packet;
  asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(packet.words[0]), "=r"(packet.words[1]), "=r"(packet.words[2]), "=r"(packet.flag)
               : "l"(from)
               : "memory");
  return packet;
}

/// A payload goes in whole words. The patterns' buffers have room for that.
constexpr DCGN_RANK unsigned wordsIn(std::size_t bytes) { return static_cast<unsigned>((bytes + 3) / 4); }

/// Whole cache lines of them.
constexpr DCGN_RANK unsigned packetsInBuffer(std::size_t bytes) {
  return (wordsIn(bytes) / packetWords / 8 + 1) * 8;
}

/// The flag of both packets is the cell's ticket plus one.
struct Envelope {
  Packet header;   ///< source, tag and words
  Packet payload;  ///< its address in two halves, and its flag
};

struct Inbox {
  alignas(128) unsigned tail;
  alignas(128) unsigned credits;
  alignas(128) Envelope cells[inboxCells];
};

struct Message {
  int source, tag;
  unsigned words, flag;
  const Packet* payload;  ///< in the sender's memory
};

struct alignas(16) Receive {
  Message message;  ///< until the match, only the source and the tag
  unsigned* buffer;
};

/// Both queues take their entries in turn, and have a bit for each that waits for a match.
struct alignas(8) Cursors {
  unsigned postedBits, nextPosted;
  unsigned unexpectedBits, nextUnexpected;
  unsigned head, sends;
};

/// What only the rank itself touches. Every call has a barrier of the block before it changes this, and
/// another after.
struct Queues {
  Cursors cursors;
  Receive posted[lanes];
  Message unexpected[lanes];
};

__device__ unsigned firstOf(unsigned bits) { return __ffs(static_cast<int>(bits)) - 1; }

/// One of the bits, or 0 if there is none. The entries from `next` on were taken before those below it.
__device__ unsigned oldestOf(unsigned bits, unsigned next) {
  const unsigned older = bits & allLanes << next, candidates = older != 0 ? older : bits;
  return candidates & (0U - candidates);
}

/// Returns the receive's bit. As in a library, the three calls are not inlined.
__device__ __noinline__ unsigned startReceive(Queues& queues, int source, int tag, unsigned* buffer) {
  const Cursors cursors = queues.cursors;
  const unsigned entry = cursors.nextPosted, lane = threadIdx.x;
  __syncthreads();
  if (lane < lanes) {
    const Message held = queues.unexpected[lane];
    const unsigned matches =
        cursors.unexpectedBits & __ballot_sync(allLanes, held.source == source && held.tag == tag);
    if (matches == 0 && lane == 0) {
      queues.posted[entry] = {{source, tag, 0, 0, nullptr}, buffer};
      queues.cursors.postedBits = cursors.postedBits | 1U << entry;
    } else if (1U << lane == oldestOf(matches, cursors.nextUnexpected)) {
      queues.posted[entry] = {held, buffer};
      queues.cursors.unexpectedBits = cursors.unexpectedBits ^ 1U << lane;
    }
    if (lane == 0) queues.cursors.nextPosted = (entry + 1) % lanes;
  }
  __syncthreads();
  return 1U << entry;
}

/// Every send is eager, and complete on return. The ticket is on its way while the payload is packed.
__device__ __noinline__ void sendEagerly(Queues& queues, Inbox& inbox, Packet* buffers,
                                         unsigned bufferPackets, int tag, const unsigned* data,
                                         unsigned words) {
  const unsigned flag = queues.cursors.sends + 1;
  Packet* const payload = buffers + std::size_t{flag % sendBuffers} * bufferPackets;
  __syncthreads();
  const unsigned ticket = threadIdx.x == 0 ? atomicAdd(&inbox.tail, 1U) : 0;

  // The last packet may take up to two words from beyond the message, which the receiver drops.
  constexpr unsigned inFlight = 2;
  const unsigned packets = (words + packetWords - 1) / packetWords;
  for (unsigned base = threadIdx.x; base < packets; base += inFlight * blockDim.x) {
    Packet packed[inFlight] = {};
#pragma unroll
    for (unsigned i = 0; i < inFlight; ++i) {
      const unsigned at = base + i * blockDim.x;
      const unsigned* const from = data + at * packetWords;
      if (at < packets) packed[i] = {{from[0], from[1], from[2]}, flag};
    }
#pragma unroll
    for (unsigned i = 0; i < inFlight; ++i)
      if (base + i * blockDim.x < packets) publish(payload + base + i * blockDim.x, packed[i]);
  }

  if (threadIdx.x == 0) {
    const auto address = reinterpret_cast<std::uintptr_t>(payload);
    Envelope& cell = inbox.cells[ticket % inboxCells];
    publish(&cell.header, {{blockIdx.x, static_cast<unsigned>(tag), words}, ticket + 1});
    publish(&cell.payload,
            {{static_cast<unsigned>(address), static_cast<unsigned>(address >> 32U), flag}, ticket + 1});
    queues.cursors.sends = flag;
  }
  __syncthreads();
}

/// The first warp reads envelopes, several at a time, until all the `wanted` receives have matched.
__device__ void progress(Queues& queues, const Inbox& inbox, unsigned wanted) {
  const unsigned lane = threadIdx.x;
  Cursors cursors = queues.cursors;
  if ((cursors.postedBits & wanted) == 0) return;
  const int postedSource = queues.posted[lane].message.source, postedTag = queues.posted[lane].message.tag;
  __syncwarp();  // every lane has read the queues before any writes to them

  pollUntil([&] {
    const unsigned ticket = cursors.head + lane % cellsInOnePoll;
    const Envelope& cell = inbox.cells[ticket % inboxCells];
    const Packet header = peek(&cell.header), payload = peek(&cell.payload);
    const bool isValid = lane < cellsInOnePoll && header.flag == ticket + 1 && payload.flag == ticket + 1;
    const unsigned arrived = firstOf(~__ballot_sync(allLanes, isValid));
    const Message loaded{
        static_cast<int>(header.words[0]), static_cast<int>(header.words[1]), header.words[2],
        payload.words[2],
        reinterpret_cast<const Packet*>(std::uintptr_t{payload.words[1]} << 32U | payload.words[0])};

    // The envelopes are matched in order, and each lane then stores its own.
    unsigned ownMatch = 0, ownUnexpected = 0;
#pragma unroll 1
    for (unsigned holder = 0; holder < arrived; ++holder) {
      const int source = __shfl_sync(allLanes, loaded.source, holder);
      const int tag = __shfl_sync(allLanes, loaded.tag, holder);
      const unsigned match =
          oldestOf(cursors.postedBits & __ballot_sync(allLanes, source == postedSource && tag == postedTag),
                   cursors.nextPosted);
      if (lane == holder) {
        ownMatch = match;
        ownUnexpected = cursors.nextUnexpected;
      }
      cursors.postedBits ^= match;
      if (match == 0) {
        cursors.unexpectedBits |= 1U << cursors.nextUnexpected;
        cursors.nextUnexpected = (cursors.nextUnexpected + 1) % lanes;
      }
    }
    if (lane < arrived)
      (ownMatch != 0 ? queues.posted[firstOf(ownMatch)].message : queues.unexpected[ownUnexpected]) = loaded;
    cursors.head += arrived;
    return (cursors.postedBits & wanted) == 0;
  });
  if (lane == 0) queues.cursors = cursors;
}

/// The thread is number `index` of the `sharers` that copy this message.
__device__ void unpack(const Receive& receive, unsigned index, unsigned sharers) {
  constexpr unsigned inFlight = 4;
  const Message& message = receive.message;
  const unsigned packets = (message.words + packetWords - 1) / packetWords;
  for (unsigned base = index; base < packets; base += inFlight * sharers) {
    Packet loaded[inFlight] = {};
#pragma unroll
    for (unsigned i = 0; i < inFlight; ++i)
      if (base + i * sharers < packets) loaded[i] = peek(message.payload + base + i * sharers);
#pragma unroll
    for (unsigned i = 0; i < inFlight; ++i) {
      const unsigned at = base + i * sharers;
      if (at >= packets) break;
      Packet& packet = loaded[i];
      if (packet.flag != message.flag)  // the envelope has overtaken it
        pollUntil([&] { return (packet = peek(message.payload + at)).flag == message.flag; });
#pragma unroll
      for (unsigned word = 0; word < packetWords; ++word)
        if (word == 0 || at * packetWords + word < message.words)
          receive.buffer[at * packetWords + word] = packet.words[word];
    }
  }
}

/// Once all have matched, the threads divide evenly among the receives and copy them all at once.
__device__ __noinline__ void finishReceives(Queues& queues, Inbox* inboxes, unsigned wanted) {
  const unsigned sharers = blockDim.x / __popc(wanted), index = threadIdx.x % sharers;
  unsigned own = wanted;
#pragma unroll 1
  for (unsigned skipped = threadIdx.x / sharers; skipped > 0; --skipped) own &= own - 1;
  __syncthreads();
  if (threadIdx.x < lanes) progress(queues, inboxes[blockIdx.x], wanted);
  __syncthreads();

  Receive receive{};  // empty for the threads that are left over
  if (own != 0) receive = queues.posted[firstOf(own)];
  unpack(receive, index, sharers);
  __syncthreads();
  if (own != 0 && index == 0) atomicAdd(&inboxes[receive.message.source].credits, 1U);
}

/// The sketch in DCGN's spelling, so that it plays the very same patterns. A receive's size is that of its
/// message.
class SketchComm : public WholeBlock {
 public:
  /// A receive's bit, or 0 for what is complete.
  using Request = unsigned;

  __device__ SketchComm(Queues& queues, Inbox* inboxes, Packet* buffers, unsigned bufferPackets)
      : queues_(queues), inboxes_(inboxes), buffers_(buffers), bufferPackets_(bufferPackets) {}

  __device__ Request irecv(int src, char* data, std::size_t, int tag) const {
    return startReceive(queues_, src, tag, reinterpret_cast<unsigned*>(data));
  }

  __device__ Request isend(int dst, const char* data, std::size_t bytes, int tag) const {
    sendEagerly(queues_, inboxes_[dst], buffers_, bufferPackets_, tag,
                reinterpret_cast<const unsigned*>(data), wordsIn(bytes));
    return 0;
  }

  __device__ void waitAll(Request* requests, int count) const {
    unsigned wanted = 0;
#pragma unroll 4
    for (int i = 0; i < count; ++i) {
      wanted |= requests[i];
      requests[i] = 0;
    }
    if (wanted != 0) finishReceives(queues_, inboxes_, wanted);
  }

  __device__ void wait(Request& request) const { waitAll(&request, 1); }
  __device__ void send(int dst, const char* data, std::size_t bytes, int tag) const {
    isend(dst, data, bytes, tag);
  }

  __device__ void recv(int src, char* data, std::size_t bytes, int tag) const {
    finishReceives(queues_, inboxes_, irecv(src, data, bytes, tag));
  }

  __device__ void sendRecv(int dst, const char* out, std::size_t outBytes, int src, char* in,
                           std::size_t inBytes, int sendTag, int recvTag) const {
    send(dst, out, outBytes, sendTag);
    recv(src, in, inBytes, recvTag);
  }

 private:
  Queues& queues_;
  Inbox* inboxes_;
  Packet* buffers_;
  unsigned bufferPackets_;
};

/// Each rank's send buffers follow the last of the inboxes.
__global__ void __launch_bounds__(Everyday::mostThreads, 1)
    playSketch(Everyday pattern, const Seat* seats, Inbox* inboxes) {
  __shared__ Queues queues;
  const Seat& seat = seats[blockIdx.x];
  if (seat.outcome == nullptr) return;
  if (threadIdx.x == 0) queues = {};
  __syncthreads();
  const unsigned packets = packetsInBuffer(pattern.bytes);
  Packet* const buffers =
      reinterpret_cast<Packet*>(inboxes + gridDim.x) + std::size_t{blockIdx.x} * sendBuffers * packets;
  pattern.playWithNamedPeers(SketchComm(queues, inboxes, buffers, packets), seat,
                             pattern.linksOf(static_cast<int>(blockIdx.x), seat));
}

}  // namespace

std::size_t sketchWorkspaceBytes(const Everyday& pattern) {
  return (pattern.last + 1) * (sizeof(Inbox) + sizeof(Packet) * sendBuffers * packetsInBuffer(pattern.bytes));
}

void launchSketch(const Everyday& pattern, int threads, const Seat* seats, char* workspace,
                  cudaStream_t stream) {
  playSketch<<<pattern.last + 1, threads, 0, stream>>>(pattern, seats, reinterpret_cast<Inbox*>(workspace));
  samples::check(cudaGetLastError(), "a launch");
}

}  // namespace bench
