#pragma once

#include <string_view>

namespace dcgn::detail {

/// How many letters must be added, dropped, changed or swapped to turn one word into the other, whatever
/// their case.
std::size_t slipsBetween(std::string_view typed, std::string_view name);

/// Whether a word on the command line is the library's flag, misspelt. The program has flags of its own, so
/// the less a flag's name is the library's alone, the closer the word must be.
bool isMisspeltFlag(std::string_view word, std::string_view flag);

/// Whether it starts like `--dcgn-`, in any spelling.
bool hasLibrarysPrefix(std::string_view word);

}  // namespace dcgn::detail
