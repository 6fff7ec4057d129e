#pragma once

#include <cstddef>
#include <type_traits>

#include "dcgn/detail/p2p/arguments.hpp"
#include "dcgn/detail/platform/functors.hpp"

namespace dcgn::detail {

/// The element type where a call does not name one.
struct Deduced;

/// A buffer argument: a pointer to any trivially copyable type, void*, or nullptr. `Void` is const for
/// an input. The constructors are implicit by design.
template <class Void, class Named = Deduced>
struct Span {
  template <class T>
  using Element = std::conditional_t<std::is_same_v<Named, Deduced>, T, Named>;

  template <class T, class = std::enable_if_t<std::is_convertible_v<T*, volatile Void*> &&
                                              std::is_convertible_v<T*, const volatile Element<T>*>>>
  DCGN_INLINE Span(T* pointer)
      : data(const_cast<Void*>(static_cast<volatile Void*>(pointer))),
        each(elementBytes<std::remove_cv_t<Element<T>>>()) {}
  DCGN_INLINE Span(std::nullptr_t) {}

  DCGN_INLINE u64 bytes(std::size_t count) const { return bytesOf(count, each); }

  Void* data = nullptr;
  u64 each = 1;
};

/// The element type of a call with two buffers: the one that it names, the output's, or the input's.
template <class Named, class In, class Out>
using ElementOf = std::conditional_t<
    !std::is_same_v<Named, Deduced>, Named,
    std::remove_cv_t<std::remove_pointer_t<std::conditional_t<
        std::is_pointer_v<Out>, Out, std::conditional_t<std::is_pointer_v<In>, In, void*>>>>>;

/// A collective's two buffers, each a pointer to the element type or nullptr.
template <class Named, class In, class Out>
struct Buffers {
  using T = ElementOf<Named, In, Out>;
  static_assert(!std::is_pointer_v<In> || std::is_same_v<T, ElementOf<Named, In, std::nullptr_t>>,
                "counts are elements, so both buffers must have the same type");
  static constexpr u64 each = elementBytes<T>();

  DCGN_INLINE Buffers(const T* input, T* output)
      : in(static_cast<const char*>(static_cast<const void*>(input))),
        out(static_cast<char*>(static_cast<void*>(output))) {}
  static DCGN_INLINE u64 bytes(std::size_t count) { return bytesOf(count, each); }
  template <class Op>
  static DCGN_INLINE decltype(auto) operationFor(Op& op) {
    return detail::operationFor<T>(op);
  }

  const char* in;
  char* out;
};

template <class T>
struct NotDeduced {
  using Type = T;
};

}  // namespace dcgn::detail
