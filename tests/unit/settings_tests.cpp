// Flags as people mistype them.
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "catch.hpp"

namespace dcgn::detail {
namespace {

using Words = std::vector<std::string>;

/// The refusal, or else the words that are left for the program.
std::string read(Words words, ByKind* askedFor = nullptr, const Config& defaults = {}) {
  words.insert(words.begin(), "program");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  int argc = static_cast<int>(argv.size());
  try {
    readSettings(argc, argv.data(), defaults, askedFor);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  std::string left;
  for (int i = 1; i < argc; ++i) left += argv[i];
  return left;
}

bool says(const Words& words, const std::string& text) { return read(words).find(text) != std::string::npos; }

TEST_CASE("a flag does not take the next flag for its value") {
  CHECK(says({"--dcgn-trace", "--dcgn-stats", "1"}, "--dcgn-trace needs a value before --dcgn-stats"));
  CHECK(says({"--dcgn-trace", "-v"}, "needs a value before -v"));
  CHECK(says({"--cpu-ranks", "-2"}, "--cpu-ranks -2: expected"));
  CHECK(read({"--dcgn-trace=-odd.json"}).empty());
}

TEST_CASE("a switch is no name for a trace") {
  for (const char* word : {"0", "1", "off", "True", "NO"})
    CHECK(says({"--dcgn-trace", word}, "such as trace.json"));
  CHECK(read({"--dcgn-trace", "./0"}).empty());
}

TEST_CASE("a near miss is refused with the right spelling") {
  for (const char* word :
       {"--dcgn_timeout", "-dcgn-timeout", "--DCGN-Timeout=3", "--dgcn-timeout", "\u2013dcgn-timeout"})
    CHECK(says({word}, "did you mean --dcgn-timeout?"));
  for (const char* word : {"--slots_per_gpu", "--slot-per-gpu", "--slotsPerGpu"})
    CHECK(says({word}, "did you mean --slots-per-gpu?"));
  CHECK(says({"--cpu-rank"}, "did you mean --cpu-ranks?"));
  CHECK(says({"--dcgn-stat"}, "did you mean --dcgn-stats?"));
  CHECK(says({"--dcgn_verbose"}, "The flags are"));
}

TEST_CASE("the program's own flags and files are left alone") {
  for (const char* word :
       {"--gpu", "--cpus", "--gpu-id", "--gpu-ranks", "--slots", "--timeout", "dcgn_timeout", "-", "--"})
    CHECK(read({word}) == word);
}

TEST_CASE("a kind of rank is asked for by any setting about it, even at its default") {
  ByKind asked;
  read({}, &asked);
  CHECK((!asked.cpuRanks && !asked.slots));
  read({"--cpu-ranks", "1"}, &asked);
  CHECK((asked.cpuRanks && !asked.slots));
  Config config;
  config.slotsPerGpu = 1;
  read({}, &asked, config);
  CHECK((!asked.cpuRanks && asked.slots));
}

}  // namespace
}  // namespace dcgn::detail
