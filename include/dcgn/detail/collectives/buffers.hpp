// A collective's typed arguments, as bytes.
#pragma once

#include "dcgn/detail/collectives/parts.hpp"
#include "dcgn/detail/p2p/span.hpp"

namespace dcgn::detail {

/// The element type of a call with two buffers: the one that it names, the output's, or the input's.
template <class Named, class In, class Out>
using ElementOf = std::conditional_t<
    !std::is_same_v<Named, Deduced>, Named,
    std::remove_cv_t<std::remove_pointer_t<std::conditional_t<
        std::is_pointer_v<Out>, Out, std::conditional_t<std::is_pointer_v<In>, In, void*>>>>>;

/// A V form's arrays for one buffer.
struct Division {
  const std::size_t *counts, *offsets;
};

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

  // Each as one part, as one of that count for each rank, or as parts that vary.
  DCGN_INLINE Parts oneIn(std::size_t count) const { return onePart(in, bytes(count)); }
  DCGN_INLINE Parts oneOut(std::size_t count) const { return onePart(out, bytes(count)); }
  DCGN_INLINE Parts equalIn(std::size_t count) const { return equalParts(in, bytes(count)); }
  DCGN_INLINE Parts equalOut(std::size_t count) const { return equalParts(out, bytes(count)); }
  DCGN_INLINE Parts varyingIn(Division parts) const {
    return varyingParts(in, each, parts.counts, parts.offsets);
  }
  DCGN_INLINE Parts varyingOut(Division parts) const {
    return varyingParts(out, each, parts.counts, parts.offsets);
  }

  const char* in;
  char* out;
};

}  // namespace dcgn::detail
