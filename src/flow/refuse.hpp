#pragma once

#include <fmt/core.h>

#include <string>
#include <typeinfo>
#include <utility>

#include "dcgn/flow/errors.hpp"

namespace dcgn::flow::detail {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// As the source spells it.
std::string nameOf(const std::type_info& type);

/// Ends a message that has named two types, in that order. Their names alone may be the same, so it gives
/// their sizes if those differ.
std::string bothSizes(std::size_t first, std::size_t second);

}  // namespace dcgn::flow::detail
