#pragma once

#include <cstddef>
#include <typeinfo>

namespace dcgn::flow::detail {

/// The type of a block's elements. The size is compared too, since code that was compiled apart may give one
/// name to different types.
struct Element {
  template <class T>
  static Element of() {
    return {&typeid(T), sizeof(T)};  // NOLINT(bugprone-sizeof-expression): an element may be a pointer
  }

  bool operator==(const Element& other) const { return bytes == other.bytes && *type == *other.type; }
  bool operator!=(const Element& other) const { return !(*this == other); }

  const std::type_info* type;
  std::size_t bytes;
};

}  // namespace dcgn::flow::detail
