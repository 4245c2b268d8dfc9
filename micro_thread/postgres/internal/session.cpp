#include <micro_thread/postgres/internal/session.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/sched/current.h>

#include <bit>

namespace mt::detail::postgres {
namespace {

/// A cancel costs the server a process and us the connection, so a statement may end by itself first.
constexpr Duration time_to_end_alone = std::chrono::milliseconds(10);
/// libpq never shrinks its buffers.
constexpr std::size_t largest_kept_row = std::size_t{8} << 20U;

}  // namespace

Result<void> Session::open(const Keywords& keywords, Duration user_timeout, Deadline deadline) {
  if (auto opened = connection.open(keywords, user_timeout, deadline); !opened) return opened;
  is_counted_ = true;
  ++counts_->open;
  return {};
}

Result<void> Session::read_results(RowCollector* rows, Deadline deadline, Duration patience) {
  std::optional<Error> failure;
  while (true) {
    const Result<ResultPointer> next = connection.next_result(deadline, patience);
    // The server's last words say more than the end of the stream.
    if (!next) return failure.value_or(next.error()).with_sent();
    if (!*next) return failure ? Result<void>(*failure) : Result<void>();
    PGresult& result = **next;
    switch (PQresultStatus(&result)) {
      case PGRES_SINGLE_TUPLE:
        is_spoiled_ = is_spoiled_ || PQresultMemorySize(&result) > largest_kept_row;
        if (auto taken = rows != nullptr ? rows->add_row(result) : Result<void>(); !taken) return taken;
        break;
      case PGRES_TUPLES_OK:
      case PGRES_COMMAND_OK:
      case PGRES_EMPTY_QUERY:
        if (rows != nullptr) rows->end(result);
        for (int place = 0; place < PQnparams(&result); ++place)
          described_.push_back(PQparamtype(&result, place));
        break;
      case PGRES_COPY_IN:
      case PGRES_COPY_OUT:
      case PGRES_COPY_BOTH:
        connection.close();
        return Error(std::errc::not_supported, "query")
            .with_reason("COPY cannot use STDIN or STDOUT")
            .with_sent();
      default:
        if (failure) break;
        failure = with_peer(error_of(result), connection.peer());
        may_be_stale_ = may_be_stale(result);
    }
  }
}

Result<void> Session::await_end(int send_status, Deadline deadline) {
  if (auto sent = connection.finish_sending(send_status, deadline); !sent) return sent.error().with_sent();
  return read_results(nullptr, deadline);
}

Result<void> Session::command(const char* sql, Deadline deadline) {
  connection.doing = shown_name(sql);
  return await_end(PQsendQuery(connection.get(), sql), deadline);
}

// It succeeds even if the server refuses the statement. Run unprepared, that then gives its own error.
Result<void> Session::prepare(StatementCache::Entry& entry, const Parameters& parameters, Deadline deadline) {
  const auto was_answered = [&] { return connection.state() == PQTRANS_IDLE; };
  // If this is cut short, it is not known what the server has.
  const bool was_spoiled = std::exchange(is_spoiled_, true);
  for (const std::string& unused : std::exchange(cache_.unused_names, {})) {
    const std::string sql = "DEALLOCATE " + unused;
    if (auto freed = await_end(PQsendQuery(connection.get(), sql.c_str()), deadline);
        !freed && !was_answered())
      return freed;
  }
  std::string name = cache_.new_name(entry);
  described_.clear();
  Result<void> prepared = await_end(PQsendPrepare(connection.get(), name.c_str(), entry.sql.c_str(),
                                                  parameters.count(), parameters.types.data()),
                                    deadline);
  if (prepared) prepared = await_end(PQsendDescribePrepared(connection.get(), name.c_str()), deadline);
  if (!prepared && !was_answered()) return prepared;
  is_spoiled_ = was_spoiled;
  if (!prepared) return {};
  ++counts_->prepares;
  entry.name = std::move(name);
  entry.types = std::exchange(described_, {});
  return {};
}

Result<Rows> Session::execute(const Statement& statement, const Parameters& parameters, const char* name,
                              std::size_t max_response, Deadline deadline) {
  PGconn* own = connection.get();
  const char* sql = statement.query.sql().data();
  int status = 0;
  if (statement.is_script) {
    status = PQsendQuery(own, sql);
  } else if (name != nullptr) {
    status = PQsendQueryPrepared(own, name, parameters.count(), parameters.values.data(),
                                 parameters.sizes.data(), parameters.formats.data(), 0);
  } else {
    status =
        PQsendQueryParams(own, sql, parameters.count(), parameters.types.data(), parameters.values.data(),
                          parameters.sizes.data(), parameters.formats.data(), 0);
  }
  PQsetSingleRowMode(own);
  may_be_stale_ = false;
  const Deadline to_send =
      statement.visit != nullptr ? std::min<Deadline>(deadline, statement.patience) : deadline;
  if (auto sent = connection.finish_sending(status, to_send); !sent) return sent.error().with_sent();
  RowCollector rows(statement, max_response);
  if (auto read = read_results(&rows, deadline, statement.patience); !read) return read.error();
  return rows.rows();
}

Result<Rows> Session::run(const Statement& statement, const PoolOptions& options, Deadline deadline,
                          bool& sent) {
  connection.doing = shown_name(statement.query.sql());
  const Parameters parameters(statement.query);
  // In a transaction, a statement that has gone stale would fail it all, and could not be run again.
  const bool may_prepare =
      !statement.is_script && statement.visit == nullptr && connection.state() == PQTRANS_IDLE;
  StatementCache::Entry* entry =
      may_prepare ? cache_.find(statement.query.sql(), options.statement_cache) : nullptr;
  if (entry != nullptr && entry->name.empty()) {
    if (auto prepared = prepare(*entry, parameters, deadline); !prepared)
      return prepared.error().with_sent(false);
  }
  sent = true;
  ++counts_->statements;
  if (entry != nullptr && !entry->name.empty() && parameters.fit(entry->types)) {
    Result<Rows> rows = execute(statement, parameters, entry->name.c_str(), options.max_response, deadline);
    if (rows || !may_be_stale_ || connection.state() != PQTRANS_IDLE) return rows;
    cache_.unprepare(*entry);
  } else if (entry != nullptr && std::has_single_bit(++entry->misfits)) {
    cache_.unprepare(*entry);  // The types may be stale. But some never fit, so this gets rarer.
  }
  return execute(statement, parameters, nullptr, options.max_response, deadline);
}

Session::Settled Session::settle() {
  connection.doing = "cancel";
  // A cancel that comes before the server has begun the statement is ignored, so it is repeated.
  for (Duration pause = time_to_end_alone; true; pause *= 4) {
    if (connection.state() == PQTRANS_ACTIVE) std::ignore = read_results(nullptr, pause);
    if (connection.state() != PQTRANS_ACTIVE) break;
    if (!check_interrupted()) return Settled::silent;
    // Nothing says when a cancel has taken effect, so a later statement on this connection could be hit.
    is_spoiled_ = true;
    if (pause == time_to_end_alone) ++counts_->cancels;
    std::ignore = connection.request_cancel();
  }
  if (connection.state() == PQTRANS_INTRANS || connection.state() == PQTRANS_INERROR) {
    ++counts_->rollbacks;
    if (!is_spoiled_ && command("ROLLBACK", {}).failed_with(Errc::timed_out)) return Settled::silent;
  }
  return is_clean() ? Settled::clean : Settled::spoiled;
}

}  // namespace mt::detail::postgres
