#pragma once

#include <micro_thread/client/internal/policy/call_policy.h>
#include <micro_thread/grpc/channel.h>
#include <micro_thread/http/detail/http2/client_session.h>

namespace mt::detail::grpc {

/// The call policy, over HTTP/2 connections.
class Group final : public CallPolicy {
 public:
  /// Throws BadResult.
  explicit Group(const mt::grpc::ClientOptions& options);

  /// On failure nothing changes.
  [[nodiscard]] Result<void> reconfigure(const mt::grpc::ClientOptions& options);
  /// It replaces `before` in the metrics.
  void take_counters(Group& before);
  /// Aborts if it is at work on another scheduler than the caller's. For what cannot report an Error.
  void check_caller() const noexcept;

  /// For a server that has said `too_many_pings` so often.
  [[nodiscard]] http2::ClientSession::Options session_options(unsigned complaints) const noexcept;

  /// Counts a call that has ended.
  void count(std::string_view method, Code code) noexcept {
    if (latest_ == nullptr || latest_->first != method) [[unlikely]] {
      if (!find_counts(method)) return;
    }
    ++latest_->second[static_cast<std::size_t>(code)];
  }
  [[nodiscard]] std::vector<ClientCount> own_counts() const override;

  /// Those of each Setup that shares it, and so of each call that may yet make a try.
  std::vector<const mt::grpc::ClientOptions*> options_in_use;
  unsigned ping_complaints = 0;
  std::int32_t first_stream_id = 1;  ///< Tests raise it, to see the ids run out.

 private:
  using CodeCounts = std::array<std::uint64_t, static_cast<std::size_t>(Code::unauthenticated) + 1>;
  using MethodCounts = std::map<std::string, CodeCounts, std::less<>>;

  [[nodiscard]] ReplicaPointer make_replica(const Target& target) override;
  [[nodiscard]] bool find_counts(std::string_view method) noexcept;

  Duration keepalive_{};
  Duration keepalive_timeout_{};
  MethodCounts counts_;
  MethodCounts::value_type* latest_ = nullptr;
};

}  // namespace mt::detail::grpc
