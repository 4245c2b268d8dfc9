#include <micro_thread/redis/internal/shared_connections.h>

#include <micro_thread/redis/internal/node_try.h>

namespace mt::detail::redis {
namespace {

constexpr Duration between_redials = std::chrono::milliseconds(250);

/// Replies come in order, and whatever has been read is a frame: the ReplyReader finds their ends.
const Codec& unframed() {
  // Never destroyed, as a client may outlive the statics.
  static const Codec* const codec =
      new Codec{.framing = framing::custom([](std::string_view bytes) { return std::ssize(bytes); })};
  return *codec;
}

}  // namespace

SharedConnections::SharedConnections(Node& its_node, const Target& its_target)
    : ChannelSet(its_node.group, its_target, unframed()), node(its_node) {}

bool SharedConnections::is_due_a_redial() noexcept {
  const TimePoint time = now();
  if (time < next_redial_) return false;
  next_redial_ = time + between_redials;
  return true;
}

Result<std::unique_ptr<Transport>> SharedConnections::open_transport() {
  TlsConnector opened_with = group.options.tls;
  Result<Stream> stream = node.dial(target, {});
  if (!stream) return stream.error();
  return Transport::adopt_stream(std::move(*stream), *unframed().framing, std::move(opened_with));
}

Result<void> SharedConnections::use_transport(std::unique_ptr<Transport> transport) {
  SharedConnection connection(*this, std::move(transport));
  const Result<void> ended = run(connection);
  // The server has answered the login, so losing the first command does not show that it is down.
  return connection.was_used() ? Result<void>() : ended;
}

SharedConnection::SharedConnection(SharedConnections& server, std::unique_ptr<Transport> transport)
    : Channel(unframed(), server, std::move(transport)),
      server_(server),
      replies_(server.node.options().max_response) {}

Result<void> SharedConnection::deliver_replies() try {
  replies_.set_limit(server_.node.options().max_response);
  while (true) {
    const Result<std::string_view> bytes = next_frame();
    if (!bytes) return bytes.error();
    if (bytes->empty()) return {};
    if (auto delivered = deliver_bytes(*bytes); !delivered) return delivered;
  }
} catch (const std::bad_alloc&) {
  return Error(std::errc::not_enough_memory, "recv");
}

Result<void> SharedConnection::deliver_bytes(std::string_view bytes) noexcept {
  while (true) {
    const Result<Reply*> reply = replies_.next(bytes);
    if (!reply) return reply.error() == Errc::too_large ? blame_next_asker(reply.error()) : reply.error();
    if (*reply == nullptr && replies_.is_empty()) return {};
    // Also for the start of a reply, which a later request must not take for its own.
    const Result<ChannelTry*> asker = find_asker();
    if (!asker) return asker.error();
    if (*reply == nullptr) return {};
    hand_over(**reply, *asker);
  }
}

void SharedConnection::hand_over(Reply& reply, ChannelTry* asker) noexcept {
  if (reply.kind() == Reply::Kind::error) [[unlikely]]
    notice_error(reply.text());
  if (auto* one = static_cast<NodeTry*>(asker)) {
    if (!one->take(std::move(reply))) return;
    on_answered();
    return one->settle();
  }
  reply = Reply();
  if (const auto batch = skipped_.find(table().next_answer()); batch != skipped_.end()) {
    if (--batch->second != 0) return;
    skipped_.erase(batch);
  }
  on_answered();
}

// After a failover, the name or the address leads to the new master, but this connection does not.
void SharedConnection::notice_error(std::string_view text) noexcept {
  const bool is_replica = text.find("READONLY You can't write") != std::string_view::npos ||
                          text.starts_with("READONLY ") || text.starts_with("MASTERDOWN ");
  if (!(is_replica || text.starts_with("NOAUTH ")) || !is_usable() || !server_.is_due_a_redial()) return;
  server_.node.look_up_again(server_);
  retire();
}

// Gives what the other calls on the connection fail with.
Error SharedConnection::blame_next_asker(const Error& why) noexcept {
  const Result<ChannelTry*> asker = find_asker();
  if (!asker) return asker.error();
  on_answered();
  if (ChannelTry* one = *asker) {
    one->non_retryable = one->blameless = true;
    one->fail(why);
  }
  return Error(std::errc::connection_aborted, "recv").with_reason("another call's reply was too large");
}

void SharedConnection::skip_replies(std::uint64_t number, std::size_t count) noexcept try {
  if (count > 1) skipped_.emplace(number, count);
} catch (const std::bad_alloc&) {
  abort(Error(std::errc::not_enough_memory, "recv"));
}

}  // namespace mt::detail::redis
