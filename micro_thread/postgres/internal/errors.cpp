#include <micro_thread/postgres/internal/errors.h>

namespace mt::detail::postgres {
namespace {

bool is_sqlstate(std::string_view text) noexcept {
  return text.size() == 5 && text != "00000" &&
         text.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string_view::npos;
}

Code code_of(std::string_view state) noexcept {
  return is_sqlstate(state) ? static_cast<Code>(sqlstate_value(state)) : Code::connection_failed;
}

std::string_view without_line_end(std::string_view text) noexcept {
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

}  // namespace

std::string_view error_field(const PGresult& result, char field) noexcept {
  const char* text = PQresultErrorField(&result, field);
  return text != nullptr ? text : "";
}

Error error_of(const PGresult& result) {
  std::string text(error_field(result, PG_DIAG_MESSAGE_PRIMARY));
  if (text.empty()) text = without_line_end(PQresultErrorMessage(&result));
  for (const char field : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT}) {
    if (const std::string_view more = error_field(result, field); !more.empty())
      text += fmt::format("{} {}", text.ends_with('.') ? "" : ".", more);
  }
  return Error(code_of(error_field(result, PG_DIAG_SQLSTATE)), "query").with_peer_message(text).with_sent();
}

Error error_of(const PGconn& connection, const char* step) noexcept {
  const std::string_view text = without_line_end(PQerrorMessage(&connection));
  // As in "FATAL:  28P01: password authentication failed".
  for (std::size_t mark = 0; (mark = text.find(":  ", mark)) != std::string_view::npos;) {
    mark += 3;
    const std::string_view line = text.substr(mark, text.find('\n', mark) - mark);
    if (is_sqlstate(line.substr(0, 5)) && line.substr(5).starts_with(": "))
      return Error(code_of(line.substr(0, 5)), step).with_peer_message(line.substr(7));
  }
  constexpr std::string_view lead_in = " failed: ";
  const std::size_t cause =
      text.starts_with("connection to server") ? text.find(lead_in) : std::string_view::npos;
  return Error(Code::connection_failed, step)
      .with_peer_message(cause != std::string_view::npos ? text.substr(cause + lead_in.size()) : text);
}

bool may_be_stale(const PGresult& result) noexcept {
  const std::string_view state = error_field(result, PG_DIAG_SQLSTATE);
  // One with a context comes from inside a function or a trigger.
  if (!error_field(result, PG_DIAG_CONTEXT).empty()) return false;
  const std::string_view source = error_field(result, PG_DIAG_SOURCE_FUNCTION);
  return source == "RevalidateCachedQuery" || source == "FetchPreparedStatement" ||
         (state.starts_with("42") && !error_field(result, PG_DIAG_STATEMENT_POSITION).empty()) ||
         state == "42883" || state == "42804";
}

}  // namespace mt::detail::postgres
