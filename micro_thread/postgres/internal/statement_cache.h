#pragma once

#include <micro_thread/postgres/internal/statement.h>

#include <list>
#include <unordered_map>

namespace mt::detail::postgres {

/// The statements that one connection has run lately, and their names on the server. It does no I/O.
class StatementCache {
 public:
  struct Entry {
    std::string sql;
    std::string name{};             ///< Empty unless it is prepared.
    std::vector<unsigned> types{};  ///< Of its parameters, as the server inferred them.
    std::uint64_t misfits = 0;      ///< Calls that could not use it.
  };

  /// Null the first time, as most statements that have come only once never come again.
  [[nodiscard]] Entry* find(std::string_view sql, std::size_t capacity);
  /// A name that no other statement has, even on a connection that a proxy shares with other clients.
  [[nodiscard]] std::string new_name(const Entry& entry);
  /// It is to be prepared again.
  void unprepare(Entry& entry);

  /// Those that the server should forget.
  std::vector<std::string> unused_names;

 private:
  std::list<Entry> entries_;  // The latest first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_sql_;
  std::uint64_t names_ = 0;
};

}  // namespace mt::detail::postgres
