// The cases of cases/, by number, for the backends of ranks/.
#pragma once

#include "one_sided/case_list.hpp"
#include "one_sided/cases/exchanges.hpp"
#include "one_sided/cases/layouts.hpp"
#include "one_sided/cases/mistakes.hpp"
#include "one_sided/cases/windows.hpp"

namespace ranks {
namespace one_sided {

template <class Comm>
DCGN_RANK void dispatch(Rank<Comm>& r) {
  switch (static_cast<Case>(r.task.which)) {
#define ONE_SIDED_CASE_CALL(name) \
  case Case::name: name(r); break;
    ONE_SIDED_CASES(ONE_SIDED_CASE_CALL)
#undef ONE_SIDED_CASE_CALL
  }
}

}  // namespace one_sided

using one_sided::dispatch;  // NOLINT(misc-unused-using-decls): run_case.hpp calls it

}  // namespace ranks
