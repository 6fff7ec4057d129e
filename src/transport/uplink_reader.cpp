#include "transport/uplink_reader.hpp"

#include <algorithm>
#include <stdexcept>

namespace dcgn::detail {
namespace {

constexpr u32 cellsPerFetch = 64, cellsAhead = 8;

}  // namespace

UplinkReader::UplinkReader(const MappedBuffer& ring, u64& publishedHead)
    : ring_(ring),
      publishedHead_(publishedHead),
      copier_(ring.fetchesByCopy() ? gpuSystem().makeCopier() : nullptr) {}

bool UplinkReader::take(Cell& cell) {
  if (fetching_) {
    copier_->poll(ended_);
    if (ended_.empty()) return false;
    ended_.clear();
    fetching_ = false;
    ++fetches_;
  }
  const auto place = placeIn(*reinterpret_cast<Uplink*>(ring_.readable()), static_cast<u32>(head_));
  // Each load of mapped memory is a trip over the bus, so one word says whether to read the rest.
  if ((ring_.method() == Transfer::dmap && !cellBegun<Scope::system>(place)) ||
      !loadCell<Scope::system>(place, cell)) {
    if (copier_) fetchAhead();
    return false;
  }
  if (ring_.method() != Transfer::dmap)
    __builtin_prefetch(
        placeIn(*reinterpret_cast<Uplink*>(ring_.readable()), static_cast<u32>(head_) + cellsAhead).words);
  if (++head_ % ringBatch == 0) store<Scope::system>(&publishedHead_, head_);
  return true;
}

void UplinkReader::fetchAhead() {
  const std::size_t first = head_ % uplinkCells, offset = first * sizeof(StoredCell);
  const std::size_t bytes = std::min<std::size_t>(cellsPerFetch, uplinkCells - first) * sizeof(StoredCell);
  fetching_ = copier_->start(ring_.readable() + offset, ring_.device() + offset, bytes, ring_.deviceNumber(),
                             false, 0);
  if (!fetching_) throw std::runtime_error("CUDA refuses to copy the request slots");
}

void UplinkReader::catchUp() {
  while (fetching_ && ended_.empty()) copier_->poll(ended_);
  ring_.fetch(0, ring_.bytes());
}

}  // namespace dcgn::detail
