#pragma once

#include <micro_thread/http/internal/call.h>
#include <micro_thread/sched/task.h>

namespace mt::detail::http {

/// Sends a large or streamed body from a child, so that the caller can read a response that comes early.
/// Destroying it cancels the child.
class Upload {
 public:
  /// With HTTP/1.1's framing, a slice of this size fits the largest cached block.
  static constexpr std::size_t largest_slice = std::size_t{64} * 1024 - 16;

  /// Where the body goes, in one version's framing.
  class Sink {
   public:
    Sink() = default;
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;
    virtual ~Sink() = default;

    [[nodiscard]] virtual Result<void> send(std::string_view slice, TimePoint deadline) = 0;
    [[nodiscard]] virtual Result<void> end(TimePoint deadline) = 0;
    /// Leaves the request unfinished, and wakes whoever reads the response.
    virtual void abort() noexcept = 0;
  };

  Upload(std::unique_ptr<Sink> sink, const Call& call, Timing timing);
  ~Upload() { is_stopping_ = true; }

  [[nodiscard]] Result<void> start();
  /// Parks until the child ends. If that fails, the child goes on.
  [[nodiscard]] Result<void> wait(Deadline deadline) noexcept { return child_.wait(deadline); }
  /// Both wait for the child, and rethrow what the caller's function threw.
  void finish();
  void stop();

  [[nodiscard]] bool is_whole() const noexcept { return is_whole_; }
  /// The end of time while it runs.
  [[nodiscard]] TimePoint ended_at() const noexcept { return ended_at_; }
  /// Whether it gave up, and aborted its sink. A broken connection does not count, as
  /// the server's last words may explain that.
  [[nodiscard]] bool has_given_up() const noexcept { return has_given_up_; }
  /// Why it is not whole. Ask after `finish`.
  [[nodiscard]] const Error& failure() const noexcept { return *failure_; }
  /// Whether the caller's function was the cause.
  [[nodiscard]] bool is_callers_fault() const noexcept { return is_callers_fault_; }

 private:
  void run();
  [[nodiscard]] Result<void> send_body();
  [[nodiscard]] Result<void> write(std::string_view piece);
  [[nodiscard]] Result<void> keep_failure(Result<void> sent) noexcept;
  [[nodiscard]] Error blame_caller(const Error& error) noexcept;
  void give_up() noexcept;

  std::unique_ptr<Sink> sink_;
  Timing timing_;
  std::string_view body_;
  const Call::Stream* stream_;
  std::shared_ptr<BodyRelay> relay_;   // If it is set, it runs `stream_`.
  std::optional<std::uint64_t> left_;  // None if the length is not known.
  // A duplex upload outlives its request.
  std::string own_body_;
  Call::Stream own_stream_;

  std::optional<Error> failure_;
  TimePoint ended_at_ = TimePoint::max();
  bool is_whole_ = false;
  bool is_stopping_ = false;
  bool is_joined_ = false;
  bool has_given_up_ = false;
  bool is_callers_fault_ = false;
  Task<> child_;  // Last, so that it ends before what it uses.
};

}  // namespace mt::detail::http
