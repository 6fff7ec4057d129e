#include "base/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <string>
#include <vector>

namespace dcgn::detail {
namespace {

bool same(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

/// Word processors turn two hyphens into a dash, whose UTF-8 starts with these bytes.
bool startsWithDash(std::string_view word) {
  return word.substr(0, 1) == "-" || word.substr(0, 2) == "\xe2\x80";
}

std::string lettersOf(std::string_view word) {
  std::string letters;
  for (const unsigned char letter : word)
    if (letter < 0x80 && std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
  return letters;
}

}  // namespace

std::size_t slipsBetween(std::string_view typed, std::string_view name) {
  std::vector<std::size_t> twoUp, above, row(name.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 0; i < typed.size(); ++i) {
    twoUp = std::move(above);
    above = row;
    ++row[0];
    for (std::size_t j = 0; j < name.size(); ++j) {
      row[j + 1] = std::min({above[j + 1] + 1, row[j] + 1, above[j] + (same(typed[i], name[j]) ? 0 : 1)});
      if (i != 0 && j != 0 && same(typed[i], name[j - 1]) && same(typed[i - 1], name[j]))
        row[j + 1] = std::min(row[j + 1], twoUp[j - 1] + 1);
    }
  }
  return row.back();
}

bool isMisspeltFlag(std::string_view word, std::string_view flag) {
  const std::string typed = lettersOf(word), name = lettersOf(flag);
  if (!startsWithDash(word) || typed.empty() || typed.front() != name.front()) return false;
  const std::size_t mostSlips = hasLibrarysPrefix(flag) ? 2 : name.size() >= 8 ? 1 : 0;
  return slipsBetween(typed, name) <= mostSlips;
}

bool hasLibrarysPrefix(std::string_view word) {
  return startsWithDash(word) && lettersOf(word).rfind("dcgn", 0) == 0;
}

}  // namespace dcgn::detail
