// The primitives that differ between a CPU thread and a GPU thread.
//
// On a GPU, loads and stores of shared words are relaxed and the fences order them. On a CPU every
// load acquires and every store releases, so the fences are empty and ThreadSanitizer sees the order.
#pragma once

#include "dcgn/detail/platform/macros.hpp"
#include "dcgn/detail/platform/standard.hpp"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "DCGN needs compute capability 7.0 or later: compile with -arch=native or -arch=sm_XX"
#endif

#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1204
#error "DCGN needs CUDA 12.4 or later, for its 128-bit atomic loads and stores"
#endif

namespace dcgn::detail {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// Who else touches a word: the ranks of this domain, or peers and the comm thread too.
enum class Scope { domain, system };

/// memcpy for a CPU rank: either side may be device memory.
void hostCopy(void* to, const void* from, std::size_t bytes);
/// The same where one side is known to be host memory, which saves asking CUDA.
void hostRead(void* toHost, const void* from, std::size_t bytes);
void hostWrite(void* to, const void* fromHost, std::size_t bytes);
/// The same for tileRotate.
void hostRotate(char* to, char* from, const char* refill, std::size_t bytes);
/// Whether only those calls can reach it.
bool isDeviceMemory(const void* address);
/// Spins, yields or sleeps, by how long a host thread has been idle.
void hostPause(u32 idleSpins, bool crowded);
/// Keeps a host thread out of the way while the job ends.
[[noreturn]] void hostPark();

/// The threads that share one piece of work. A thread with no part in it has a size of 0.
struct Tile {
  u32 index, size;
};

/// Three words and their epoch, which GPUs store and load as one.
struct alignas(16) Packet {
  u32 words[3];
  u32 epoch;
};

template <class T>
DCGN_INLINE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
DCGN_INLINE T greater(T a, T b) {
  return a < b ? b : a;
}

/// Unlike && and ||, these make no branch, so the loads behind their terms all start at once.
template <class... Terms>
DCGN_INLINE bool allOf(Terms... terms) {
  return (static_cast<u32>(terms) & ...) != 0;
}

template <class... Terms>
DCGN_INLINE bool anyOf(Terms... terms) {
  return (static_cast<u32>(terms) | ...) != 0;
}

/// Keeps the compiler from joining the stores before and after it. On Hopper, a store of other than 4 or 8
/// bytes, close to another store to its line, can take that line out of the L1 cache. The next load then
/// costs as much as a poll.
DCGN_INLINE void keepApart() {
#ifdef __CUDA_ARCH__
  asm volatile("" ::: "memory");
#endif
}

/// An assignment that keeps the line in the cache.
template <class T>
DCGN_INLINE void storeApart(T& to, const T& from) {
#ifdef __CUDA_ARCH__
  struct alignas(T) Words {
    u64 each[sizeof(T) / sizeof(u64)];
  } words;
  const T value = from;
  memcpy(&words, &value, sizeof(T));
  DCGN_UNROLL
  for (u32 i = 0; i < sizeof(T) / sizeof(u64); ++i) {
    keepApart();
    reinterpret_cast<u64*>(&to)[i] = words.each[i];
  }
  keepApart();
#else
  to = from;
#endif
}

/// Assignment for any trivially copyable type, even one with const members.
template <class T>
DCGN_INLINE void assign(T& to, const T& from) {
  ::new (static_cast<void*>(&to)) T(from);
}

template <class To, class From>
DCGN_INLINE To bitCast(const From& from) {
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

/// memcpy for objects in memory. nvcc takes no alignment from their types, and would move single bytes.
template <class To, class From>
DCGN_INLINE void copyAligned(To* to, const From* from, std::size_t bytes) {
  // nvcc 13.0 cannot compile the hint on a typed pointer.
  const auto aligned = [](const void* at) {
    return __builtin_assume_aligned(at, alignof(To) < alignof(From) ? alignof(To) : alignof(From));
  };
  memcpy(aligned(to), aligned(from), bytes);
}

#ifdef __CUDA_ARCH__

inline constexpr bool onGpu = true;

#define DCGN_SCOPED_ASM(scope, before, after, ...) \
  if constexpr (scope == Scope::system)            \
    asm volatile(before ".sys" after __VA_ARGS__); \
  else                                             \
    asm volatile(before ".gpu" after __VA_ARGS__)

template <Scope scope>
DCGN_INLINE u32 load(const u32* word) {
  u32 value;
  DCGN_SCOPED_ASM(scope, "ld.relaxed", ".global.u32 %0, [%1];", : "=r"(value) : "l"(word) : "memory");
  return value;
}

template <Scope scope>
DCGN_INLINE u64 load(const u64* word) {
  u64 value;
  DCGN_SCOPED_ASM(scope, "ld.relaxed", ".global.u64 %0, [%1];", : "=l"(value) : "l"(word) : "memory");
  return value;
}

template <Scope scope>
DCGN_INLINE void store(u32* word, u32 value) {
  DCGN_SCOPED_ASM(scope, "st.relaxed", ".global.u32 [%0], %1;", ::"l"(word), "r"(value) : "memory");
}

template <Scope scope>
DCGN_INLINE void store(u64* word, u64 value) {
  DCGN_SCOPED_ASM(scope, "st.relaxed", ".global.u64 [%0], %1;", ::"l"(word), "l"(value) : "memory");
}

/// Two adjacent words in one access; each is atomic by itself.
template <Scope scope>
DCGN_INLINE void loadPair(const u64* words, u64& first, u64& second) {
  DCGN_SCOPED_ASM(scope, "ld.relaxed", ".global.v2.u64 {%0, %1}, [%2];",
                  : "=l"(first), "=l"(second)
                  : "l"(words)
                  : "memory");
}

template <Scope scope>
DCGN_INLINE void loadPairInHalves(const u64* words, u32* halves) {
  DCGN_SCOPED_ASM(scope, "{ .reg .b64 a, b; ld.relaxed",
                  ".global.v2.u64 {a, b}, [%4]; mov.b64 {%0, %1}, a; mov.b64 {%2, %3}, b; }",
                  : "=r"(halves[0]), "=r"(halves[1]), "=r"(halves[2]), "=r"(halves[3])
                  : "l"(words)
                  : "memory");
}

template <Scope scope>
DCGN_INLINE void storePair(u64* words, u64 first, u64 second) {
  DCGN_SCOPED_ASM(scope, "st.relaxed", ".global.v2.u64 [%0], {%1, %2};", ::"l"(words), "l"(first), "l"(second)
                  : "memory");
}

DCGN_INLINE Packet loadPacket(const Packet* at) {
  u64 low, high;
  asm volatile("{ .reg .b128 unit; ld.relaxed.sys.global.b128 unit, [%2]; mov.b128 {%0, %1}, unit; }"
               : "=l"(low), "=l"(high)
               : "l"(at)
               : "memory");
  return {{static_cast<u32>(low), static_cast<u32>(low >> 32), static_cast<u32>(high)},
          static_cast<u32>(high >> 32)};
}

DCGN_INLINE void storePacket(Packet* at, const Packet& packet) {
  asm volatile(
      "{ .reg .b128 unit; mov.b128 unit, {%1, %2}; st.relaxed.sys.global.b128 [%0], unit; }" ::"l"(at),
      "l"(u64{packet.words[1]} << 32 | packet.words[0]), "l"(u64{packet.epoch} << 32 | packet.words[2])
      : "memory");
}

/// `bits | (a ^ b)` as one instruction. The compiler would turn tests of single bits into several each.
DCGN_INLINE u32 withDifference(u32 bits, u32 a, u32 b) {
  asm("lop3.b32 %0, %0, %1, %2, 0xf6;" : "+r"(bits) : "r"(a), "r"(b));
  return bits;
}

/// A zero that ptxas takes to differ between lanes. Where it can tell that they all have one address, it has
/// them vote and combine their atomics first, which costs a lone leader about 100 cycles each time.
DCGN_INLINE u32 zeroOfLane() {
  u32 zero;
  asm("{ mov.u32 %0, %%tid.x; shr.u32 %0, %0, 20; }" : "=r"(zero));
  return zero;
}

/// `value`, which ptxas cannot use until it has worked out `earlier`. A thread stalls at the first use of an
/// atomic's result, and ptxas would otherwise put that ahead of the work that could fill the wait.
DCGN_INLINE u64 usedAfter(u64 value, u32 earlier) {
  const u64 zero = earlier & zeroOfLane();
  return value | zero << 32 | zero;
}

/// `value`, hidden from the compiler, which would work out before a loop what follows from it, and keep that
/// in registers.
DCGN_INLINE u32 unhoisted(u32 value) {
  asm volatile("xor.b32 %0, %0, 0;" : "+r"(value));
  return value;
}

/// Starts to bring that address into the L2 cache. It may be any.
DCGN_INLINE void prefetch(const void* address) { asm volatile("prefetch.L2 [%0];" ::"l"(address)); }

/// Brings the sectors at these addresses into the L1 cache, all in one trip. An acquire fence empties that
/// cache, and each load that depends on another then takes a trip of its own. On Hopper a prefetch does not
/// help, and ptxas drops a load that nothing uses.
template <class... T>
DCGN_INLINE void warm(const T*... addresses) {
  const auto load = [](const void* address) {
    u32 byte;
    asm volatile("ld.relaxed.cta.u8 %0, [%1];" : "=r"(byte) : "l"(address));
    return byte;
  };
  if (((load(addresses) | ...) & zeroOfLane()) != 0) __trap();
}

inline constexpr u32 allLanes = ~0U;

/// Every barrier of a warp or a block starts here.
///
/// ptxas 13.0 to 13.5 can take a warp for converged when it is not, as after a loop whose lanes leave at
/// different times. It then drops a `__syncwarp`, and a block barrier counts the warp once for each of its
/// parts. It cannot do that under a condition that may differ between the lanes. scripts/check-barriers looks
/// at the result.
DCGN_INLINE void syncWarp() {
  if (DCGN_USUALLY(zeroOfLane() == 0)) __syncwarp();
}

DCGN_INLINE void syncBlock() {
  syncWarp();
  __syncthreads();
}

/// A syncBlock that counts the threads for which `holds` is true. One that has returned does not count.
DCGN_INLINE u32 countInBlock(bool holds) {
  syncWarp();
  return __syncthreads_count(holds);
}

// One-way fences are cheaper: an acquire waits for no store, and a release keeps the L1 cache.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define DCGN_FENCE(direction) "fence." direction
inline constexpr bool hasOneWayFences = true;
#else
#define DCGN_FENCE(direction) "fence.acq_rel"
inline constexpr bool hasOneWayFences = false;
#endif

template <Scope scope>
DCGN_INLINE void acquire() {
  DCGN_SCOPED_ASM(scope, DCGN_FENCE("acquire"), ";", ::: "memory");
}

template <Scope scope>
DCGN_INLINE void release() {
  DCGN_SCOPED_ASM(scope, DCGN_FENCE("release"), ";", ::: "memory");
}

#undef DCGN_FENCE
#undef DCGN_SCOPED_ASM

// Other GPUs may update the same words. The host never does: PCIe has no such atomics.
DCGN_INLINE u64 fetchAdd(u64* word, u64 amount) {
  u64 old;
  asm volatile("atom.relaxed.sys.global.add.u64 %0, [%1], %2;"
               : "=l"(old)
               : "l"(word + zeroOfLane()), "l"(amount)
               : "memory");
  return old;
}

DCGN_INLINE void add(u64* word, u64 amount) {
  asm volatile("red.relaxed.sys.global.add.u64 [%0], %1;" ::"l"(word + zeroOfLane()), "l"(amount) : "memory");
}

DCGN_INLINE void flip(u32* word, u32 bits) {
  asm volatile("red.relaxed.sys.global.xor.b32 [%0], %1;" ::"l"(word), "r"(bits) : "memory");
}

DCGN_INLINE void setBits(u32* word, u32 bits) {
  asm volatile("red.relaxed.gpu.global.or.b32 [%0], %1;" ::"l"(word), "r"(bits) : "memory");
}

DCGN_INLINE void setBits(u64* word, u64 bits) {
  asm volatile("red.relaxed.sys.global.or.b64 [%0], %1;" ::"l"(word), "l"(bits) : "memory");
}

/// One slow instruction. `__clz` has two more after it, and `__ffs` another slow one before.
DCGN_INLINE u32 highestBit(u32 bits) {
  asm("bfind.u32 %0, %0;" : "+r"(bits));
  return bits;
}
DCGN_INLINE u32 lowestBit(u32 bits) { return highestBit(bits & (0 - bits)); }
DCGN_INLINE u32 bitCount(u32 bits) { return __popc(bits); }

DCGN_INLINE void increment(u32* word) {
  asm volatile("red.relaxed.sys.global.add.u32 [%0], 1;" ::"l"(word + zeroOfLane()) : "memory");
}

DCGN_INLINE u64 exchange(u64* word, u64 value) {
  u64 old;
  asm volatile("atom.relaxed.sys.global.exch.b64 %0, [%1], %2;"
               : "=l"(old)
               : "l"(word), "l"(value)
               : "memory");
  return old;
}

/// Returns what the word held.
DCGN_INLINE u64 compareExchange(u64* word, u64 expected, u64 value) {
  u64 old;
  asm volatile("atom.relaxed.sys.global.cas.b64 %0, [%1], %2, %3;"
               : "=l"(old)
               : "l"(word), "l"(expected), "l"(value)
               : "memory");
  return old;
}

DCGN_INLINE void stopThread() { asm volatile("exit;"); }
/// For threads that cannot agree to stop.
DCGN_INLINE void stopKernel() { __trap(); }

#else

inline constexpr bool onGpu = false, hasOneWayFences = false;

template <Scope, class Word>
DCGN_INLINE Word load(const Word* word) {
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

template <Scope, class Word>
DCGN_INLINE void store(Word* word, Word value) {
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

template <Scope scope>
DCGN_INLINE void loadPair(const u64* words, u64& first, u64& second) {
  first = load<scope>(words);
  second = load<scope>(words + 1);
}

template <Scope scope>
DCGN_INLINE void loadPairInHalves(const u64* words, u32* halves) {
  u64 pair[2];
  loadPair<scope>(words, pair[0], pair[1]);
  memcpy(halves, pair, sizeof pair);
}

template <Scope scope>
DCGN_INLINE void storePair(u64* words, u64 first, u64 second) {
  store<scope>(words, first);
  store<scope>(words + 1, second);
}

// A CPU stores the epoch last and reads the words only after it, which serves as well.
DCGN_INLINE Packet loadPacket(const Packet* at) {
  Packet packet{{}, load<Scope::system>(&at->epoch)};
  for (u32 i = 0; i < 3; ++i) packet.words[i] = __atomic_load_n(at->words + i, __ATOMIC_RELAXED);
  return packet;
}

DCGN_INLINE void storePacket(Packet* at, const Packet& packet) {
  for (u32 i = 0; i < 3; ++i) __atomic_store_n(at->words + i, packet.words[i], __ATOMIC_RELAXED);
  store<Scope::system>(&at->epoch, packet.epoch);
}

DCGN_INLINE u32 withDifference(u32 bits, u32 a, u32 b) { return bits | (a ^ b); }

DCGN_INLINE u32 unhoisted(u32 value) { return value; }

DCGN_INLINE u64 usedAfter(u64 value, u32) { return value; }

DCGN_INLINE void prefetch(const void*) {}

template <class... T>
DCGN_INLINE void warm(const T*...) {}

template <Scope>
DCGN_INLINE void acquire() {}

template <Scope>
DCGN_INLINE void release() {}

DCGN_INLINE u64 fetchAdd(u64* word, u64 amount) { return __atomic_fetch_add(word, amount, __ATOMIC_ACQ_REL); }

DCGN_INLINE void add(u64* word, u64 amount) { fetchAdd(word, amount); }

DCGN_INLINE void flip(u32* word, u32 bits) { __atomic_fetch_xor(word, bits, __ATOMIC_ACQ_REL); }

DCGN_INLINE void setBits(u32* word, u32 bits) { __atomic_fetch_or(word, bits, __ATOMIC_ACQ_REL); }
DCGN_INLINE void setBits(u64* word, u64 bits) { __atomic_fetch_or(word, bits, __ATOMIC_ACQ_REL); }

DCGN_INLINE u32 lowestBit(u32 bits) { return static_cast<u32>(__builtin_ctz(bits)); }
DCGN_INLINE u32 highestBit(u32 bits) { return static_cast<u32>(31 - __builtin_clz(bits)); }
DCGN_INLINE u32 bitCount(u32 bits) { return static_cast<u32>(__builtin_popcount(bits)); }

DCGN_INLINE void increment(u32* word) { __atomic_fetch_add(word, 1, __ATOMIC_ACQ_REL); }

DCGN_INLINE u64 exchange(u64* word, u64 value) { return __atomic_exchange_n(word, value, __ATOMIC_ACQ_REL); }

DCGN_INLINE u64 compareExchange(u64* word, u64 expected, u64 value) {
  __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return expected;
}

DCGN_INLINE void stopThread() { hostPark(); }
DCGN_INLINE void stopKernel() { hostPark(); }

#endif

}  // namespace dcgn::detail
