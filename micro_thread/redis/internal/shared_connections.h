#pragma once

#include <micro_thread/client/internal/backend/channel_set.h>
#include <micro_thread/redis/internal/node.h>
#include <micro_thread/redis/internal/reply_reader.h>

#include <map>

namespace mt::detail::redis {

/// The connections to one server that calls share. All their tries are NodeTries.
class SharedConnections final : public ChannelSet {
 public:
  SharedConnections(Node& its_node, const Target& its_target);

  /// After an error reply that a new connection may cure: whether to make one. A server may be a replica for
  /// good, so it is not always.
  [[nodiscard]] bool is_due_a_redial() noexcept;

  Node& node;

 private:
  [[nodiscard]] Result<std::unique_ptr<Transport>> open_transport() override;
  [[nodiscard]] Result<void> use_transport(std::unique_ptr<Transport> transport) override;

  TimePoint next_redial_;
};

/// One of them. A request gets a reply for each of its commands.
class SharedConnection final : public Channel {
 public:
  SharedConnection(SharedConnections& server, std::unique_ptr<Transport> transport);

  [[nodiscard]] Result<void> deliver_replies() override;
  /// The batch of that number is being given up, with so many replies to come.
  void skip_replies(std::uint64_t number, std::size_t count) noexcept;

 private:
  [[nodiscard]] Result<void> deliver_bytes(std::string_view bytes) noexcept;
  void hand_over(Reply& reply, ChannelTry* asker) noexcept;
  void notice_error(std::string_view text) noexcept;
  [[nodiscard]] Error blame_next_asker(const Error& why) noexcept;

  SharedConnections& server_;
  ReplyReader replies_;
  std::map<std::uint64_t, std::size_t> skipped_;
};

}  // namespace mt::detail::redis
