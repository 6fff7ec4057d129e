#pragma once

#include <cstddef>
#include <type_traits>

#include "dcgn/detail/arguments.hpp"

namespace dcgn::detail {

/// A buffer argument: a pointer to any trivially copyable type, void*, or nullptr.
template <class Void>
struct Span {
  template <class T, class = std::enable_if_t<std::is_convertible_v<T*, Void*>>>
  DCGN_INLINE Span(T* pointer) : data(pointer), elementBytes(sizeOf<T>()) {}  // NOLINT: implicit by design
  DCGN_INLINE Span(std::nullptr_t) {}                                         // NOLINT: implicit by design

  DCGN_INLINE u64 bytes(std::size_t count) const {
    return count < impossibleBytes / elementBytes ? count * elementBytes : impossibleBytes;
  }

  template <class T>
  static constexpr DCGN_INLINE u64 sizeOf() {
    if constexpr (std::is_void_v<T>) {
      return 1;
    } else {
      static_assert(std::is_trivially_copyable_v<T>,
                    "DCGN sends bytes, so the type must be trivially copyable");
      return sizeof(T);
    }
  }

  Void* data = nullptr;
  u64 elementBytes = 1;
};

template <class T>
struct NotDeduced {
  using Type = T;
};

}  // namespace dcgn::detail
