#include "base/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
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

}  // namespace

int tasksOfSrun() {
  const char* const text = std::getenv("SLURM_STEP_NUM_TASKS");
  // Within an allocation, mpirun starts its daemons with srun, and their processes inherit that count.
  if (text == nullptr || std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) return 0;
  int tasks = 0;
  std::from_chars(text, text + std::strlen(text), tasks);
  return tasks;
}

void warnOfEnvironment(int processes) {
  static std::once_flag warned;
  std::call_once(warned, [&] {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry, name = text.substr(0, text.find('='));
      if (slipsBetween(name.substr(0, 4), "DCGN") <= mostSlips) warnOfMisspelling(name);
    }
    if (const int tasks = tasksOfSrun(); tasks > 1 && processes == 1)
      warn(fmt::format(
          "Slurm started {} tasks, but MPI has made each a job of its own. Use srun --mpi=pmix, or mpirun",
          tasks));
  });
}

}  // namespace dcgn::detail
