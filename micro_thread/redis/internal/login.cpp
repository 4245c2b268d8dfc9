#include <micro_thread/redis/internal/login.h>

#include <micro_thread/redis/internal/batch.h>
#include <micro_thread/redis/internal/error_reply.h>
#include <micro_thread/redis/internal/reply_reader.h>

namespace mt::detail::redis {
namespace {

constexpr std::size_t largest_greeting = std::size_t{16} << 10U;

// A server that lacks AUTH quotes the arguments back.
Error without_password(std::string_view text, std::string_view password) noexcept {
  const Error error = error_of(text);
  text = text.substr(0, text.find_first_of("'`\""));
  const bool is_safe = password.empty() || text.find(password) == std::string_view::npos;
  return error.with_peer_message(is_safe ? text : "");
}

Batch login_commands(const mt::redis::ClientOptions& options) {
  Batch batch;
  if (!options.user.empty()) {
    batch.add({"AUTH", options.user, options.password});
  } else if (!options.password.empty()) {
    batch.add({"AUTH", options.password});
  }
  if (options.database != 0) batch.add({"SELECT", options.database});
  if (batch.size() == 0) batch.add({"PING"});
  return batch;
}

}  // namespace

Result<void> log_in(Stream& stream, const mt::redis::ClientOptions& options) {
  const Batch batch = login_commands(options);
  if (auto sent = stream.write_all(batch.bytes()); !sent) return sent;
  ReplyReader reader(largest_greeting);
  for (const std::uint16_t row : batch.rows()) {
    const Result<Reply> reply = reader.receive(stream, {});
    if (!reply) return reply.error();
    if (reply->kind() != Reply::Kind::error) continue;
    const std::string_view name = command_rows()[row].name;
    if (name == "AUTH") return without_password(reply->text(), options.password);
    // The PING only shows that this is a Redis that needs no login and has room for us.
    const Error error = error_of(reply->text());
    if (name != "PING" || !(is_refusal(error) || reply->text().starts_with("NOPERM "))) return error;
  }
  if (!reader.is_empty())
    return Error(Errc::bad_frame, "recv").with_reason("the peer sent a reply that no request asked for");
  return {};
}

}  // namespace mt::detail::redis
