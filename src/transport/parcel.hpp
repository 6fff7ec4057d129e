#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "transport/mpi_transport.hpp"

namespace dcgn::detail {

/// Plain values and vectors of them, of any length, for another comm thread. They keep their order with
/// cells.
class Parcel {
 public:
  template <class... Values>
  static Parcel of(const Values&... values) {
    Parcel parcel;
    (parcel.write(values), ...);
    return parcel;
  }

  void post(MpiTransport& transport, int process) const {
    for (std::size_t at = 0; at < bytes_.size(); at += MpiTransport::mostPayloadBytes) {
      Cell cell = makeCell(Kind::parcel, 0, 0);
      cell.flags = bounced;
      cell.body[0] = std::min(MpiTransport::mostPayloadBytes, bytes_.size() - at);
      cell.body[1] = toWord(bytes_.data() + at);
      cell.request = at + cell.body[0] == bytes_.size() ? 1 : 0;
      transport.post(process, cell);
    }
  }

  /// Takes a Kind::parcel. Returns whether it was the last.
  bool add(const Cell& cell, const char* payload) {
    bytes_.insert(bytes_.end(), payload, payload + cell.body[0]);
    return cell.request != 0;
  }

  /// Takes the next ones, in the order of `of`.
  template <class... Values>
  void read(Values&... values) {
    (readOne(values), ...);
  }

 private:
  template <class T>
  void write(const T& value, std::size_t count = 1) {
    static_assert(std::is_trivially_copyable_v<T>);
    const auto* const start = reinterpret_cast<const char*>(&value);
    bytes_.insert(bytes_.end(), start, start + count * sizeof(T));
  }
  template <class T>
  void write(const std::vector<T>& values) {
    write(values.size());
    if (!values.empty()) write(values.front(), values.size());
  }

  template <class T>
  void readOne(T& value, std::size_t count = 1) {
    std::memcpy(&value, bytes_.data() + std::exchange(read_, read_ + count * sizeof(T)), count * sizeof(T));
  }
  template <class T>
  void readOne(std::vector<T>& values) {
    std::size_t count = 0;
    readOne(count);
    values.resize(count);
    if (count != 0) readOne(values.front(), count);
  }

  std::vector<char> bytes_;
  std::size_t read_ = 0;
};

}  // namespace dcgn::detail
