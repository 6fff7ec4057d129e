// Fortran's arguments as C's. The compiler describes a buffer, so it need not copy a section.
#pragma once

#include <ISO_Fortran_binding.h>

#include "c/comm.hpp"

namespace dcgn::fortran {

/// An argument of any type and rank.
using Any = const CFI_cdesc_t&;

/// From an integer of any kind, or a c_ptr.
std::int64_t integerOf(Any argument, const char* name);
dcgn_status* statusOf(dcgn_status* status);

/// Where an array section lies: runs of bytes, repeated at each of several levels.
struct Section {
  static Section of(Any array);
  /// For a buffer that only the root uses. It is null on other ranks.
  static Section atRoot(Any array, int root, dcgn_comm comm);

  std::int64_t bytes() const;
  /// Refuses a call that would reach past the end.
  void checkRoom(std::size_t needed) const;

  static constexpr int mostLevels = 15;

  char* first;
  std::int64_t run;
  std::int64_t levels;  ///< 0 if it is contiguous, and then `run` means nothing
  struct {
    std::int64_t extent, stride;
  } level[mostLevels];
};

/// A buffer for a collective, while this lasts. A section with gaps is copied.
class Packed {
 public:
  enum Use { read, written };

  /// `comm` is null where the buffer is in use after the call, which rules out a copy.
  Packed(const Section& section, Use use, const c::Comm* comm);
  ~Packed();
  Packed(const Packed&) = delete;
  Packed& operator=(const Packed&) = delete;

  void* data() { return copy_.empty() ? section_.first : copy_.data(); }

  // The same for a call with these arguments, which must stay within a copy.
  void* onePart(dcgn_count count, dcgn_datatype datatype) { return reach(count, datatype, 1); }
  void* equalParts(dcgn_count count, dcgn_datatype datatype) { return reach(count, datatype, ranks_); }
  void* varyingParts(const int* counts, const int* displacements, dcgn_datatype datatype);

 private:
  void* reach(dcgn_count count, dcgn_datatype datatype, int parts);
  void transfer(bool packs);

  Section section_;
  Use use_;
  int ranks_ = 0;  ///< 0 unless there is a copy
  std::vector<char> copy_;
};

/// The buffer, count and datatype of a send or a receive, while this lasts. A section with gaps becomes a
/// subarray if it can, which serves in any memory and after the call has returned. Otherwise it is Packed.
class Described {
 public:
  Described(const Section& section, dcgn_count itsCount, dcgn_datatype itsType, Packed::Use use,
            const c::Comm* comm);
  ~Described();
  Described(const Described&) = delete;
  Described& operator=(const Described&) = delete;

  void* data;
  dcgn_count count;
  dcgn_datatype datatype;

 private:
  bool makeSubarray(const Section& section, std::int64_t bytes);

  bool ownsType_ = false;
  std::optional<Packed> packed_;
};

/// Gives the code to ierror, or without that ends the job on an error.
void finish(int code, int* ierror);

/// For a call whose arguments may be refused here. `call` returns the C call's code.
template <class Call>
void finish(const char* name, int* ierror, Call call) {
  int code = DCGN_SUCCESS;
  const int refusal = c::guarded(name, [&] { code = call(); });
  finish(refusal != DCGN_SUCCESS ? refusal : code, ierror);
}

}  // namespace dcgn::fortran
