#include <micro_thread/postgres/internal/group.h>

#include <micro_thread/postgres/internal/client_span.h>
#include <micro_thread/postgres/internal/query_try.h>

namespace mt::detail::postgres {
namespace {

bool has_own_addresses(const BackendOptions& options) noexcept {
  return !options.addresses.empty() || options.resolver;
}

Result<void> check_options(const PoolOptions& options) {
  const Error flaw(std::errc::invalid_argument, "configure a PostgreSQL pool");
  if (options.url.empty() && !has_own_addresses(options.backend))
    return flaw.with_reason("it has no URL; postgresql:// takes all from libpq's environment variables");
  for (const std::string& address : options.backend.addresses) {
    if (!address.starts_with("unix:") && address.find_first_of("@=/") != std::string::npos)
      return flaw.with_reason("an address is HOST:PORT; a connection string belongs in url");
  }
  if (options.backend.tls) return flaw.with_reason("TLS is set in the URL, with sslmode and sslrootcert");
  if (options.max_connections == 0 || options.max_response == 0)
    return flaw.with_reason("max_connections and max_response must be positive");
  if (options.timeout < Duration::zero()) return flaw.with_reason("timeout must not be negative");
  if (std::min(options.idle_timeout, options.max_age) <= Duration::zero())
    return flaw.with_reason("idle_timeout and max_age must be positive");
  return {};
}

}  // namespace

Group::Group(const PoolOptions& its_options)
    : CallPolicy(its_options.backend),
      options(its_options),
      login(read_login(its_options).value()),
      uses_url_hosts(!has_own_addresses(its_options.backend)) {
  reconfigure(its_options).value();
}

Group::~Group() {
  close();
  for (const ReplicaPointer& replica : balancer.replicas()) static_cast<Server&>(*replica).shut();
}

bool Group::has_the_login_of(const PoolOptions& other) const noexcept {
  return other.url == options.url && other.password == options.password &&
         has_own_addresses(other.backend) != uses_url_hosts;
}

Result<void> Group::reconfigure(const PoolOptions& changed) {
  if (auto checked = check_options(changed); !checked) return checked;
  BackendOptions policy = changed.backend;
  if (policy.name.empty()) policy.name = policy.addresses.empty() ? "postgres" : policy.addresses.front();
  if (uses_url_hosts) policy.addresses = {"unix:@the-hosts-of-the-url"};  // It is never dialled or shown.
  PoolOptions before = std::exchange(options, changed);  // The servers read them as the policy is configured.
  Result<void> configured = configure(std::move(policy));
  if (!configured) options = std::move(before);
  return configured;
}

void Group::take_counters(Group& before) {
  group.stats = before.group.stats;
  counts = before.counts;
  errors_ = before.errors_;
  if (before.is_on_its_scheduler()) std::ignore = bind_to_scheduler();
  before.unlink();
}

ReplicaPointer Group::make_replica(const Target& target) { return new Server(*this, target); }

Result<Rows> Group::call(const Statement& statement, Deadline deadline, const CallOptions& call_options) {
  QueryTry first(*this, &statement, false);
  QueryTry second(*this, &statement, false);
  const Result<Try*> winner = run_call(*this, first, second, deadline, call_options);
  if (!winner) return winner.error();
  return std::move(static_cast<QueryTry*>(*winner)->answer);
}

Result<Borrowed> Group::borrow(const Statement* first, Deadline deadline) {
  QueryTry one(*this, first, true);
  QueryTry other(*this, first, true);
  const Result<Try*> winner = run_call(*this, one, other, deadline, {.idempotent = true});
  if (!winner) return winner.error().with_sent(false);
  auto& won = static_cast<QueryTry&>(**winner);
  if (!won.answer) return won.answer.error().with_sent(false);
  return std::move(*won.borrowed);
}

Result<Rows> Group::run(Borrowed& borrowed, const Statement& statement, Deadline deadline, bool& sent,
                        bool expects_to_write) {
  Result<Rows> rows = borrowed.session().run(statement, options, deadline, sent);
  if (rows) [[likely]]
    return rows;
  if (const std::string state = mt::postgres::sqlstate(rows.error()); !state.empty())
    ++errors_[state.substr(0, 2)];
  if (expects_to_write && rows.failed_with(Code::read_only)) borrowed.server().on_read_only();
  return rows;
}

Result<Rows> Group::run_in_own_span(Borrowed& borrowed, const Statement& statement, Deadline deadline,
                                    bool expects_to_write) {
  SpanPointer span = begin_client_span();
  bool sent = false;
  Result<Rows> rows = run(borrowed, statement, deadline, sent, expects_to_write);
  end_span(std::move(span), [&](SpanRecord& ended) {
    describe_server(ended, *borrowed.server().shown_address, borrowed.server().target.host);
    ended.set("peer.service", group.options.name);
    describe_statement(ended, shown_name(statement.query.sql()), rows ? nullptr : &rows.error());
  });
  return rows;
}

std::vector<ClientCount> Group::own_counts() const {
  std::vector<ClientCount> all{
      {"postgres_statements", "Statements sent, those of transactions too", {}, counts->statements},
      {"postgres_prepares", "Statements prepared", {}, counts->prepares},
      {"postgres_cancels", "Statements that the server was asked to stop", {}, counts->cancels},
      {"postgres_rollbacks", "Transactions that were left open, and rolled back", {}, counts->rollbacks}};
  for (const auto& [state_class, count] : errors_)
    all.push_back(
        {"postgres_errors", "The server's errors, by SQLSTATE class", {{"class", state_class}}, count});
  return all;
}

Result<void> check_no_transaction(const Session& session) noexcept {
  if (session.connection.state() != PQTRANS_INTRANS) return {};
  return Error(std::errc::operation_not_supported, "query")
      .with_reason("it left a transaction open, which is rolled back: use Pool::begin")
      .with_sent();
}

}  // namespace mt::detail::postgres
