#include "bootstrap/openmp.hpp"

#include <set>

// NOLINTBEGIN(readability-identifier-naming): OpenMP's names
extern "C" {
__attribute__((weak)) int omp_get_proc_bind();
__attribute__((weak)) int omp_get_num_places();
__attribute__((weak)) int omp_get_place_num();
__attribute__((weak)) int omp_get_place_num_procs(int place);
__attribute__((weak)) void omp_get_place_proc_ids(int place, int* ids);
}
// NOLINTEND(readability-identifier-naming)

namespace dcgn::detail {
namespace {

bool bindsThreads() {
  return omp_get_proc_bind != nullptr && omp_get_num_places != nullptr && omp_get_proc_bind() != 0;
}

}  // namespace

Cpus openMpCpus() {
  if (!bindsThreads()) return {};
  std::set<int> all;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    Cpus cpus(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cpus.data());
    all.insert(cpus.begin(), cpus.end());
  }
  return {all.begin(), all.end()};
}

bool takeOpenMpPlace() {
  if (!bindsThreads()) return false;
  omp_get_place_num();
  return true;
}

}  // namespace dcgn::detail
