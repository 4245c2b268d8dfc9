#pragma once

#include <micro_thread/grpc/internal/reply.h>
#include <micro_thread/grpc/internal/request.h>

namespace mt::detail::grpc {

class SessionSet;
struct Connection;

/// What the end of an exchange means to the call policy.
enum class Verdict : std::uint8_t {
  answered,   ///< With OK, or with a status that is about the call and not about the server.
  unseen,     ///< The server never began on it, so it may go elsewhere.
  transient,  ///< The replica failed it, and another try may do better.
  lasting,    ///< The replica failed it, and it must not be tried again.
  blameless,  ///< It broke one of our own limits, as it would again.
  late,       ///< The server gave up as the deadline came.
};

/// One sending of a call to one replica, from that one's line to the status. It may begin again once it has
/// ended. Its events follow the rules for those of an http2::Stream.
class Exchange : public http2::Stream, public Link<Exchange> {
 public:
  // For its SessionSet.

  [[nodiscard]] bool is_stream() const noexcept {
    return request_.method.client_streams || request_.method.server_streams;
  }
  /// False if it is about to be withdrawn.
  [[nodiscard]] virtual bool is_wanted(TimePoint time) const noexcept = 0;
  void send_on(Connection& connection, TimePoint time) noexcept;
  /// Ends one that has no connection.
  void turn_away(const Error& why) noexcept { conclude(why.with_sent(false), Verdict::unseen); }
  /// Its replica calls this after `SessionSet::move_soon`, in a micro-thread.
  virtual void move() noexcept {}
  /// Likewise after `SessionSet::watch_streams`. It may leave the line for another replica's.
  virtual void reconsider() {}

 protected:
  Exchange(const Request& request, mt::grpc::ReplyInfo* info) noexcept : request_(request), reply_(info) {}
  ~Exchange() = default;

  /// Drops what an earlier sending has left. Give it its body after this, and then `begin`.
  void clear() noexcept;
  void begin(SessionSet& replica, TimePoint time, TimePoint deadline) noexcept;
  /// Takes it back with no event, and resets its stream. Gives whether the server may have seen it.
  bool abandon() noexcept;
  /// Takes the front message, which must be whole and checked.
  [[nodiscard]] Result<void> take_message(Message& into, bool& was_compressed);

  virtual void on_placed() noexcept = 0;
  virtual void on_head() noexcept {}
  /// `messages_` has grown. Only if the server streams.
  virtual void on_messages() noexcept {}
  /// `failure_` is set, unless the status is OK.
  virtual void on_end(Verdict verdict) noexcept = 0;

  const Request& request_;
  Reply reply_;
  MessageQueue messages_;
  std::optional<Error> failure_;
  std::uint64_t span_id_ = 0;  ///< Of this sending, if it has a span of its own.

 private:
  void on_field(std::string_view name, std::string_view value) override { reply_.add_field(name, value); }
  void on_fields_end(bool is_too_large) override;
  void on_data(std::string_view piece) override;
  void on_input_end() override;
  /// It is asked as the last of the body leaves.
  void add_trailers(http2::FieldList& /*trailers*/) override { has_sent_all_ = true; }
  void on_close(const Error* why) noexcept override;

  void leave_replica() noexcept;
  [[nodiscard]] bool is_nearly_due() const noexcept;
  [[nodiscard]] Verdict judge_status(Code code) const noexcept;
  /// For a failure that the reply shows.
  [[gnu::cold]] void reject(const Error& why, Verdict verdict) noexcept;
  [[gnu::cold]] void conclude(const Error& why, Verdict verdict) noexcept;

  SessionSet* replica_ = nullptr;  // From `begin` until it ends.
  Connection* connection_ = nullptr;
  TimePoint began_;
  TimePoint deadline_;
  bool has_sent_all_ = false;
};

}  // namespace mt::detail::grpc
