#pragma once

#include <micro_thread/client/internal/backend/channel_try.h>

#include <algorithm>
#include <vector>

namespace mt::detail {

/// Numbers one connection's tries, and finds them again. No number is given twice, so no late or duplicate
/// reply can reach a later call, and nothing need be kept of a try that has ended.
class TryTable {
 public:
  /// With `consecutive` no number is skipped, and `answer_next` says how far the replies have come.
  TryTable(bool consecutive, std::uint64_t first, std::uint64_t last)
      : consecutive_(consecutive),
        first_(first),
        last_(last),
        next_(first),
        next_answer_(first),
        slots_(16) {}

  /// Readies a number for `add`. False if they are used up.
  [[nodiscard]] bool reserve() {
    if (unanswered() >= slots_.size() / 2) grow();
    while (next_ <= last_ && slot(next_) != nullptr) ++next_;
    return next_ <= last_;
  }
  [[nodiscard]] std::uint64_t reserved() const noexcept { return next_; }

  void add(ChannelTry& one) noexcept {
    one.number = next_++;
    slot(one.number) = &one;
    ++awaited_;
  }

  [[nodiscard]] ChannelTry* find(std::uint64_t number) noexcept {
    ChannelTry* found = slot(number);
    return found != nullptr && found->number == number ? found : nullptr;
  }

  /// Removes and returns the try of that number, if it is here.
  ChannelTry* take(std::uint64_t number) noexcept {
    ChannelTry*& found = slot(number);
    if (found == nullptr || found->number != number) return nullptr;
    --awaited_;
    return std::exchange(found, nullptr);
  }

  /// The number that the next reply in order belongs to.
  [[nodiscard]] std::uint64_t next_answer() const noexcept { return next_answer_; }
  void answer_next() noexcept { next_answer_ += next_answer_ < next_ ? 1 : 0; }

  [[nodiscard]] bool was_given(std::uint64_t number) const noexcept {
    return number >= first_ && number < next_;
  }
  /// Tries whose callers wait.
  [[nodiscard]] std::size_t awaited() const noexcept { return awaited_; }
  /// In order, those too that were given up, as later replies queue behind theirs.
  [[nodiscard]] std::size_t unanswered() const noexcept {
    return consecutive_ ? next_ - next_answer_ : awaited_;
  }

  /// Removes them all.
  [[nodiscard]] std::vector<ChannelTry*> take_all() && noexcept {
    std::erase(slots_, nullptr);
    std::ranges::sort(slots_, {}, &ChannelTry::number);
    return std::move(slots_);
  }

 private:
  ChannelTry*& slot(std::uint64_t number) noexcept { return slots_[number & (slots_.size() - 1)]; }

  // Numbers that differ in their low bits still do with one bit more.
  void grow() {
    for (ChannelTry* one : std::exchange(slots_, std::vector<ChannelTry*>(2 * slots_.size()))) {
      if (one != nullptr) slot(one->number) = one;
    }
  }

  bool consecutive_;
  std::uint64_t first_;
  std::uint64_t last_;
  std::uint64_t next_;
  std::uint64_t next_answer_;
  std::size_t awaited_ = 0;
  std::vector<ChannelTry*> slots_;
};

}  // namespace mt::detail
