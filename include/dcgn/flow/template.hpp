#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <typeinfo>

#include "dcgn/flow/element.hpp"
#include "dcgn/flow/view.hpp"

namespace dcgn::flow {

/// The element type and dimensions of the blocks that a port takes or gives.
class Template {
 public:
  enum class Kind { array, stream, records };

  /// Every block has these dimensions.
  template <class T>
  static Template array(std::size_t x, std::size_t y = 1, std::size_t z = 1) {
    return of<T>(Kind::array, {x, y, z});
  }

  /// Each block has its own number of elements, from 0 to `most`.
  template <class T>
  static Template stream(std::size_t most) {
    return of<T>(Kind::stream, {most});
  }

  /// Like a stream, but the elements form records of varying length, which a metadata port locates.
  template <class T>
  static Template records(std::size_t most) {
    return of<T>(Kind::records, {most});
  }

  Kind kind() const { return kind_; }
  bool fixed() const { return kind_ == Kind::array; }
  const std::type_info& type() const { return *element_.type; }
  std::size_t stride() const { return element_.bytes; }
  /// For the engine.
  detail::Element element() const { return element_; }
  /// The most elements in a block.
  std::size_t most() const { return extent_.count(); }
  /// The dimensions of a block with that many elements.
  Extent extentOf(std::size_t count) const { return fixed() ? extent_ : Extent{count}; }
  /// Such as "64 x 48 of float".
  std::string describe() const;

  bool operator==(const Template& other) const;
  bool operator!=(const Template& other) const { return !(*this == other); }

 private:
  template <class T>
  static Template of(Kind kind, Extent extent) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 256,
                  "a block holds a trivially copyable type, aligned to at most 256 bytes");
    return {kind, detail::Element::of<T>(), extent};
  }

  Template(Kind kind, detail::Element element, Extent extent);

  Kind kind_;
  detail::Element element_;
  Extent extent_;
};

}  // namespace dcgn::flow
