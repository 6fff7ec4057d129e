// The cases of cases/, by number, for the backends of ranks/.
#pragma once

#include <type_traits>

#include "collectives/case_list.hpp"
#include "collectives/cases/communicators.hpp"
#include "collectives/cases/errors.hpp"
#include "collectives/cases/memory.hpp"
#include "collectives/cases/nonblocking.hpp"
#include "collectives/cases/operations.hpp"
#include "collectives/cases/script.hpp"
#include "collectives/cases/small_values.hpp"

namespace ranks {
namespace collectives {

// nvcc's time is scarce, so few cases are compiled for every kind. Each of these includes those before it.
enum class Kinds { host, blocks, crowds, all };

template <class Comm>
constexpr Kinds narrowest = std::is_same_v<Comm, dcgn::BlockComm>             ? Kinds::blocks
                            : std::is_same_v<Comm, dcgn::WarpComm>            ? Kinds::crowds
                            : isAnyOf<Comm, dcgn::GridComm, dcgn::ThreadComm> ? Kinds::all
                                                                              : Kinds::host;

// Blocks in a kernel that has only that case; see blocks.cu.
template <Case only>
struct BlocksFor : dcgn::BlockComm {
  using dcgn::BlockComm::BlockComm;
};

template <class Comm, Case which, Kinds kinds>
inline constexpr bool isCompiled = narrowest<Comm> <= kinds;
template <Case only, Case which, Kinds kinds>
inline constexpr bool isCompiled<BlocksFor<only>, which, kinds> = which == only;

// A case that is left out makes no check, and so fails.
template <class Comm>
DCGN_RANK void dispatch(Rank<Comm>& r) {
  switch (static_cast<Case>(r.task.which)) {
#define COLLECTIVE_CASE_CALL(name, kinds)                              \
  case Case::name:                                                     \
    if constexpr (isCompiled<Comm, Case::name, Kinds::kinds>) name(r); \
    break;
    COLLECTIVE_CASES(COLLECTIVE_CASE_CALL)
#undef COLLECTIVE_CASE_CALL
  }
}

}  // namespace collectives

using collectives::dispatch;  // NOLINT(misc-unused-using-decls): run_case.hpp calls it

}  // namespace ranks
