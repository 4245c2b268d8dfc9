#include <micro_thread/postgres/internal/statement_cache.h>

namespace mt::detail::postgres {
namespace {

constexpr std::size_t longest_cached_sql = std::size_t{32} << 10U;

}  // namespace

StatementCache::Entry* StatementCache::find(std::string_view sql, std::size_t capacity) {
  if (capacity == 0 || sql.size() > longest_cached_sql) return nullptr;
  if (const auto known = by_sql_.find(sql); known != by_sql_.end()) {
    entries_.splice(entries_.begin(), entries_, known->second);
    return &entries_.front();
  }
  while (entries_.size() >= capacity) {
    unprepare(entries_.back());
    by_sql_.erase(entries_.back().sql);
    entries_.pop_back();
  }
  entries_.push_front({std::string(sql)});
  by_sql_.emplace(entries_.front().sql, entries_.begin());
  return nullptr;
}

std::string StatementCache::new_name(const Entry& entry) {
  return fmt::format("mt_{:x}_{}", std::hash<std::string>()(entry.sql), ++names_);
}

void StatementCache::unprepare(Entry& entry) {
  if (!entry.name.empty()) unused_names.push_back(std::exchange(entry.name, {}));
}

}  // namespace mt::detail::postgres
