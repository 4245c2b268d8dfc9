#pragma once

#include <micro_thread/postgres/internal/group.h>

namespace mt::detail::postgres {

/// A try that borrows a session from its server's pool, and runs a statement on it. That happens on the
/// caller's own stack, or in a child if the policy may want to hedge it or move it. An error from a server
/// that keeps the connection open is a success to the policy.
class QueryTry final : public Try {
 public:
  /// With no statement it only borrows. If it `keeps_session`, that is left in `borrowed`.
  QueryTry(Group& owner, const Statement* statement, bool keeps_session) noexcept
      : owner_(owner), statement_(statement), keeps_session_(keeps_session) {}

  Result<Rows> answer;
  std::optional<Borrowed> borrowed;

 private:
  void start() override { wants_to_proceed = true; }
  void proceed(bool may_park) override;
  void withdraw() noexcept override;
  [[nodiscard]] std::string_view name() const noexcept override;
  void describe(SpanRecord& its_span, const Error* failure) const override;

  void exchange();
  void give_up(const Error& why) noexcept;

  Group& owner_;
  const Statement* statement_;
  bool keeps_session_;
  Task<> child_;
};

}  // namespace mt::detail::postgres
