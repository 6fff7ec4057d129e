#include "dcgn/flow/template.hpp"

#include <boost/core/demangle.hpp>

#include "refuse.hpp"

namespace dcgn::flow {

std::string detail::nameOf(const std::type_info& type) { return boost::core::demangle(type.name()); }

std::string detail::bothSizes(std::size_t first, std::size_t second) {
  return first == second ? "" : fmt::format(" (elements of {} bytes and of {} bytes)", first, second);
}

Template::Template(Kind kind, detail::Element element, Extent extent)
    : kind_(kind), element_(element), extent_(extent) {
  std::size_t room = (std::size_t{1} << 40U) / element.bytes;
  for (const std::size_t side : {extent.x, extent.y, extent.z}) {
    if (side == 0) detail::refuse("the template '{}' is empty; give each dimension at least 1", describe());
    if (side > room) detail::refuse("the template '{}' passes the limit of 1 TiB for a block", describe());
    room /= side;
  }
}

std::string Template::describe() const {
  const std::string element = detail::nameOf(type());
  if (!fixed())
    return fmt::format("up to {} of {}{}", extent_.x, element, kind_ == Kind::records ? " in records" : "");
  std::string sides = std::to_string(extent_.x);
  if (extent_.y > 1 || extent_.z > 1) sides += fmt::format(" x {}", extent_.y);
  if (extent_.z > 1) sides += fmt::format(" x {}", extent_.z);
  return fmt::format("{} of {}", sides, element);
}

bool Template::operator==(const Template& other) const {
  return kind_ == other.kind_ && element_ == other.element_ && extent_.x == other.extent_.x &&
         extent_.y == other.extent_.y && extent_.z == other.extent_.z;
}

}  // namespace dcgn::flow
