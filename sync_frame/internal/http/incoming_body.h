#pragma once

#include <micro_thread/http/detail/body_source.h>
#include <micro_thread/http/detail/gzip.h>
#include <micro_thread/http/detail/text.h>
#include <micro_thread/sync/event.h>
#include <sync_frame/http_message.h>
#include <sync_frame/internal/serve/exchange.h>

#include <thread>

namespace mt::detail::frame {

struct RouteExchange;

/// A request's body on its way from the connection to the handler. The connection reads only as much as the
/// handler wants.
class IncomingBody final : public http::BodySource {
 public:
  enum class Want : std::uint8_t {
    nothing_yet,
    all,
    pieces,
    to_skip_it,  ///< So that the connection can go on to the next request.
    no_more,
  };

  struct Terms {
    std::uint64_t limit = 0;
    std::optional<std::uint64_t> length{};
    bool awaits_continue = false;
    bool is_streamed = false;
  };

  IncomingBody(RouteExchange& exchange, const Terms& terms, Want want) noexcept;

  // For the connection.

  /// Whether it waits for the connection to go on, if only to drop it.
  [[nodiscard]] bool wants_input() const noexcept;
  [[nodiscard]] Want want() const noexcept { return want_; }
  /// It makes room for all of the body once a part of that has come, but for no more than `most_spare`.
  void put(std::string_view piece, std::size_t most_spare = SIZE_MAX);
  void end() noexcept;
  /// `why` is an `http::error`.
  void fail(const Error& why) noexcept;
  [[nodiscard]] bool is_whole() const noexcept { return is_whole_; }
  [[nodiscard]] const std::optional<Error>& failure() const noexcept { return failure_; }
  /// Bytes that have come and that the handler has not asked for.
  [[nodiscard]] std::size_t unwanted() const noexcept { return want_ == Want::all ? 0 : arrived_.size(); }
  [[nodiscard]] std::size_t spare_room() const noexcept { return arrived_.capacity() - arrived_.size(); }
  /// The most that may still come.
  [[nodiscard]] std::uint64_t to_come() const noexcept {
    return std::max(terms_.length.value_or(terms_.limit), received_) - received_;
  }
  [[nodiscard]] std::size_t memory() const noexcept;
  /// What it will take at most, if that is known; else zero.
  [[nodiscard]] std::size_t expected_memory() const noexcept;
  [[nodiscard]] std::string take() noexcept { return std::move(arrived_); }

  // For the handler.

  /// `body` is the request's, in case it has been read already.
  void expect_gzip(std::string& body);
  /// Moves all of it into `into`. A second call does nothing.
  [[nodiscard]] Result<void> read_all(std::string& into);
  [[nodiscard]] Result<std::string_view> read(Deadline deadline) override;
  /// Sends the `100 Continue`, if the client waits for one.
  void invite();
  /// The handler wants no more. Returns whether another request can still follow on the connection.
  bool give_up() noexcept;
  /// The exchange has ended.
  void detach() noexcept;

 private:
  [[nodiscard]] Result<void> check_caller() const noexcept;
  [[nodiscard]] Result<void> wait_for_input();
  [[nodiscard]] Result<void> wait_for_all();
  [[nodiscard]] Result<void> take_piece();
  [[nodiscard]] Result<std::size_t> inflate_into(std::string& out);
  [[nodiscard]] Error too_large() const;
  void count_memory(std::size_t memory) noexcept;

  RouteExchange* exchange_;
  Terms terms_;
  Want want_;
  bool is_whole_ = false;
  bool is_being_read_ = false;
  bool was_taken_ = false;
  std::uint64_t received_ = 0;
  std::uint64_t inflated_ = 0;
  std::size_t counted_ = 0;  // Its part of the exchange's memory.
  std::string arrived_;
  std::string taken_;
  std::string_view unread_;  // Of `taken_`.
  std::string plain_;        // The latest piece, once inflated.
  std::optional<http::Inflater> inflater_;
  std::optional<Error> failure_;
  Event changed_;
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace mt::detail::frame
