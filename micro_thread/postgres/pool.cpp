#include <micro_thread/postgres/pool.h>

#include <micro_thread/postgres/internal/pool_state.h>

namespace mt::postgres {
namespace {

using detail::postgres::Borrowed;
using detail::postgres::Group;
using detail::postgres::GroupPointer;
using detail::postgres::Statement;

Result<GroupPointer> enter_with(detail::postgres::PoolState& state, const Query& query) {
  if (auto checked = detail::postgres::Parameters::check(query); !checked)
    return detail::fail_fairly(checked.error());
  return state.enter();
}

std::string begin_sql(const TransactionOptions& options) {
  constexpr std::array levels{"", " ISOLATION LEVEL READ COMMITTED", " ISOLATION LEVEL REPEATABLE READ",
                              " ISOLATION LEVEL SERIALIZABLE"};  // In the order of Isolation.
  return fmt::format("BEGIN{}{}", levels.at(static_cast<std::size_t>(options.isolation)),
                     options.read_only ? " READ ONLY" : "");
}

}  // namespace

Pool::Pool(const PoolOptions& options) : state_(std::make_shared<detail::postgres::PoolState>(options)) {}

Pool::Pool(std::string_view url) : Pool(PoolOptions{.url = std::string(url)}) {}

Result<Rows> Pool::query(const Query& query, Deadline deadline, const CallOptions& options) const {
  const Result<GroupPointer> group = enter_with(*state_, query);
  if (!group) return group.error();
  return (*group)->call({query}, (*group)->with_default(deadline), options);
}

Result<void> Pool::run_script(std::string_view sql, Deadline deadline) const {
  const Query script(sql);
  const Result<GroupPointer> group = enter_with(*state_, script);
  if (!group) return group.error();
  return (*group)->call({script, true}, (*group)->with_default(deadline), {}).map([](const Rows&) {});
}

Result<void> Pool::visit_rows(const Query& query, detail::postgres::RowVisitor visit,
                              Deadline deadline) const {
  const Result<GroupPointer> entered = enter_with(*state_, query);
  if (!entered) return entered.error();
  Group& group = **entered;
  Result<Borrowed> borrowed = group.borrow(nullptr, group.with_default(deadline));
  if (!borrowed) return borrowed.error();
  const Statement statement{query, false, &visit, group.patience(deadline)};
  if (const Result<Rows> ran = group.run_in_own_span(*borrowed, statement, deadline); !ran)
    return ran.error();
  return detail::postgres::check_no_transaction(borrowed->session());
}

Result<Transaction> Pool::begin(const TransactionOptions& options, Deadline deadline) const {
  const Result<GroupPointer> group = state_->enter();
  if (!group) return group.error();
  const Query query(begin_sql(options));
  const Statement statement{query, true};
  Result<Borrowed> borrowed = (*group)->borrow(&statement, (*group)->with_default(deadline));
  if (!borrowed) return borrowed.error();
  return Transaction(
      std::make_unique<detail::postgres::OpenTransaction>(*group, std::move(*borrowed), options.read_only));
}

Result<void> Pool::configure(const PoolOptions& options) { return state_->configure(options); }

BackendStats Pool::stats() const { return state_->stats(); }

}  // namespace mt::postgres
