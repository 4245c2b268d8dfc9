#pragma once

#include <micro_thread/base/histogram.h>

#include <array>
#include <map>
#include <string>
#include <string_view>

namespace load {

/// Every request ends in exactly one of these.
enum class Outcome : std::uint8_t { ok, late, timed_out, refused, wrong, connection_error, unsent };

inline constexpr std::array outcomes{Outcome::ok,      Outcome::late,  Outcome::timed_out,
                                     Outcome::refused, Outcome::wrong, Outcome::connection_error,
                                     Outcome::unsent};

[[nodiscard]] std::string_view name_of(Outcome outcome) noexcept;

/// What a run, or a thread of it, has seen.
class Tally {
 public:
  void add(Outcome outcome, std::string_view cause = {}, std::uint64_t requests = 1);
  /// Adds a thread that ran at the same time.
  void merge(const Tally& other);

  [[nodiscard]] std::uint64_t count(Outcome outcome) const noexcept { return entry(outcome).count; }
  /// Why the first of them ended so; it may be empty.
  [[nodiscard]] const std::string& cause(Outcome outcome) const noexcept { return entry(outcome).cause; }
  [[nodiscard]] std::uint64_t requests() const noexcept;
  [[nodiscard]] std::uint64_t failed() const noexcept { return requests() - count(Outcome::ok); }
  [[nodiscard]] bool passed() const noexcept { return failed() == 0 && stray_replies == 0; }
  [[nodiscard]] double seconds() const noexcept { return std::chrono::duration<double>(elapsed).count(); }
  [[nodiscard]] double ok_per_second() const noexcept;

  /// Of the right replies, late ones included.
  mt::Histogram latency;
  mt::Duration elapsed{};
  std::uint64_t connects = 0;
  std::uint64_t failed_connects = 0;
  /// Replies that belong to no request.
  std::uint64_t stray_replies = 0;
  /// gRPC calls, by the constant name of their status code.
  std::map<std::string_view, std::uint64_t> statuses;
  bool interrupted = false;

 private:
  struct Entry {
    std::uint64_t count = 0;
    std::string cause;
  };

  [[nodiscard]] const Entry& entry(Outcome outcome) const noexcept {
    return entries_[static_cast<std::size_t>(outcome)];
  }

  std::array<Entry, outcomes.size()> entries_;
};

}  // namespace load
