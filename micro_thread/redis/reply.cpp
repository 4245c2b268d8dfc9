#include <micro_thread/redis/reply.h>

#include <fmt/ranges.h>
#include <micro_thread/base/internal/report.h>

#include <ostream>

namespace mt::redis {

bool Reply::operator==(const Reply& other) const noexcept {
  return kind_ == other.kind_ && integer_ == other.integer_ && text_ == other.text_ && items_ == other.items_;
}

std::string to_string(const Reply& reply) {
  switch (reply.kind()) {
    case Reply::Kind::nil: break;
    case Reply::Kind::integer: return std::to_string(reply.integer());
    case Reply::Kind::text: return fmt::format("{:?}", reply.text());
    case Reply::Kind::status: return detail::printable(reply.text());
    case Reply::Kind::error: return fmt::format("error({:?})", reply.text());
    case Reply::Kind::array: return fmt::format("[{}]", fmt::join(reply.items(), ", "));
  }
  return "nil";
}

std::ostream& operator<<(std::ostream& out, const Reply& reply) { return out << to_string(reply); }

}  // namespace mt::redis
