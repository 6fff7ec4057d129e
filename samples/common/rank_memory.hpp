#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace samples {

/// The ranks that live on one GPU.
struct GpuRanks {
  int device;
  int first;
  int count;
};

/// Arrays for this process's ranks: in host memory for a CPU rank, on its GPU for a slot.
/// All live as long as this object, because freeing CUDA memory stalls while any kernel waits.
class RankMemory {
 public:
  explicit RankMemory(std::vector<GpuRanks> gpus) : gpus_(std::move(gpus)) {}

  /// Whether the process's ranks, of that number, are all CPU ranks or all on one GPU.
  bool isOneSpace(int ranks) const { return gpus_.empty() || gpus_.front().count == ranks; }

  /// Every bit starts set, so an element that nobody writes reads as NaN or -1.
  template <class T>
  T* allocate(int rank, std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t));
    return static_cast<T*>(allocateBytes(rank, count * sizeof(T)));
  }

  /// Makes an array as it was when allocated.
  template <class T>
  void erase(int rank, T* array, std::size_t count) const {
    eraseBytes(rank, array, count * sizeof(T));
  }

  /// One zeroed value in host memory, which any rank of the process can write.
  template <class T>
  T* allocateMapped() {
    return new (allocateMappedBytes(sizeof(T))) T{};
  }

  template <class T>
  void write(int rank, T* to, const std::vector<T>& values) const {
    copyBytes(rank, to, values.data(), values.size() * sizeof(T));
  }

  template <class T>
  std::vector<T> read(int rank, const T* from, std::size_t count) const {
    std::vector<T> values(count);
    copyBytes(rank, values.data(), from, count * sizeof(T));
    return values;
  }

  /// A new array that holds `values`.
  template <class T>
  T* upload(int rank, const std::vector<T>& values) {
    T* array = allocate<T>(rank, values.size());
    write(rank, array, values);
    return array;
  }

 private:
  /// Makes the rank's GPU the current one. Returns false for a CPU rank.
  bool selectGpuOf(int rank) const;
  void* allocateBytes(int rank, std::size_t bytes);
  void* allocateMappedBytes(std::size_t bytes);
  void eraseBytes(int rank, void* memory, std::size_t bytes) const;
  void copyBytes(int rank, void* to, const void* from, std::size_t bytes) const;

  std::vector<GpuRanks> gpus_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> allocations_;
};

}  // namespace samples
