#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "memory/heap.hpp"

namespace dcgn::detail {

/// Words in host memory, in each of which a rank stores a number that counts up. They lie side by side, in
/// pages that the comm thread takes in turn, so the cost of its pass does not grow with their number.
template <class Owner>
class Doorbells {
 public:
  /// Its last copy frees the word.
  using Bell = std::shared_ptr<u32>;

  /// The word starts as `number`. A new page comes from the heap.
  Bell add(Heap& heap, const Owner& owner, u32 number) {
    const auto hasRoom = [](const auto& page) { return ~page->used != 0; };
    auto found = std::find_if(pages_.rbegin(), pages_.rend(), hasRoom);
    Page& page =
        found != pages_.rend() ? **found : *pages_.emplace_back(new Page{heap.take(sizeof Page::seen)});
    const int index = __builtin_ctzll(~page.used);
    page.used |= u64{1} << index;
    page.owners[index] = &owner;
    store<Scope::system>(page.words() + index, page.seen[index] = number);
    return {page.words() + index, [this, &page, index](u32*) { remove(page, index); }};
  }

  /// Calls `take(owner, number)` for each number that is new in the next pages. Returns how many there were.
  template <class Take>
  std::size_t poll(std::size_t mostPages, Take take) {
    std::size_t count = 0;
    for (std::size_t left = std::min(mostPages, pages_.size()); left != 0; --left) {
      Page& page = *pages_[next_ = next_ + 1 < pages_.size() ? next_ + 1 : 0];
      for (u64 used = page.used; used != 0; used &= used - 1) {
        const int index = __builtin_ctzll(used);
        const u32 number = load<Scope::system>(page.words() + index);
        for (; page.seen[index] != number; ++count) take(*page.owners[index], ++page.seen[index]);
      }
    }
    return count;
  }

 private:
  struct Page {
    static constexpr int size = 64;

    Heap::Block memory;
    u64 used = 0;
    std::array<u32, size> seen = {};
    std::array<const Owner*, size> owners = {};

    u32* words() const { return reinterpret_cast<u32*>(memory.host()); }
  };

  void remove(Page& page, int index) {
    if ((page.used ^= u64{1} << index) != 0) return;
    pages_.erase(
        std::find_if(pages_.begin(), pages_.end(), [&](const auto& each) { return each.get() == &page; }));
  }

  std::vector<std::unique_ptr<Page>> pages_;
  std::size_t next_ = 0;
};

}  // namespace dcgn::detail
