#include "base/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <string_view>

#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/spelling.hpp"

namespace dcgn::detail {
namespace {

/// Programs may have DCGN_ variables of their own, so only a near miss is worth a warning.
constexpr std::size_t mostSlips = 2;

void warnOfMisspelling(std::string_view variable) {
  const std::vector<std::string_view> names = variableNames();
  if (std::find(names.begin(), names.end(), variable) != names.end()) return;
  const std::string_view nearest = *std::min_element(names.begin(), names.end(), [&](auto a, auto b) {
    return slipsBetween(variable, a) < slipsBetween(variable, b);
  });
  if (slipsBetween(variable, nearest) <= mostSlips)
    warn(fmt::format("the variable {} has no effect; did you mean {}?", variable, nearest));
}

void warnOfSingletons(std::string_view taskCount) {
  int tasks = 0;
  std::from_chars(taskCount.data(), taskCount.data() + taskCount.size(), tasks);
  if (tasks > 1)
    warn(fmt::format(
        "Slurm started {} tasks, but MPI has made each a job of its own. Use srun --mpi=pmix, or mpirun",
        tasks));
}

}  // namespace

void warnOfEnvironment(int processes) {
  static std::once_flag warned;
  std::call_once(warned, [&] {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry, name = text.substr(0, text.find('='));
      if (slipsBetween(name.substr(0, 4), "DCGN") <= mostSlips) warnOfMisspelling(name);
      if (name == "SLURM_STEP_NUM_TASKS" && name != text && processes == 1)
        warnOfSingletons(text.substr(name.size() + 1));
    }
  });
}

}  // namespace dcgn::detail
