#pragma once

/// Marks a function that runs on a CPU rank or in a kernel.
#ifdef __CUDACC__
#define DCGN_RANK __host__ __device__
#define DCGN_INLINE __host__ __device__ __forceinline__
// Nested calls add up their registers, so these functions nest little and keep their state in memory.
// They are static, because under -rdc ptxas applies a kernel's launch bounds only to the functions that
// belong to its file; see InThisFile. A member template never does, so it must go through callTogether.
#define DCGN_OUTLINE static inline __host__ __device__ __noinline__
#else
#define DCGN_RANK
#define DCGN_INLINE inline
#define DCGN_OUTLINE static inline
#endif

/// Keeps the usual case's instructions together: a lone GPU thread waits for each jump's fetch.
#define DCGN_USUALLY(condition) __builtin_expect(static_cast<bool>(condition), true)
#define DCGN_RARELY(condition) __builtin_expect(static_cast<bool>(condition), false)

#ifdef __CUDA_ARCH__
#define DCGN_ASSUME(condition) __builtin_assume(condition)
#define DCGN_UNROLL _Pragma("unroll")
#define DCGN_NO_UNROLL _Pragma("unroll 1")
#else
#define DCGN_ASSUME(condition)
#define DCGN_UNROLL
#define DCGN_NO_UNROLL
#endif
