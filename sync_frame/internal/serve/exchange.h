#pragma once

#include <micro_thread/base/detail/block_cache.h>
#include <micro_thread/sched/detail/supervise.h>
#include <micro_thread/span/detail/span_record.h>
#include <micro_thread/sync/detail/adaptive_limit.h>
#include <sync_frame/internal/serve/reply_channel.h>
#include <sync_frame/request.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>

namespace mt::detail::frame {

/// One request and its replies. Protocols add to it.
class Exchange : public Hook<RequestQueue>, public Hook<ReplyChannel>, public BlockAllocated {
 public:
  /// It only moves down this list, and may skip steps.
  enum class State : std::uint8_t {
    parsed,    ///< Not yet admitted.
    queued,    ///< It waits for its turn. The queue owns it.
    deferred,  ///< It has had to wait for its client or for memory. Whichever queue it is in owns it.
    started,   ///< Its handler runs or has run. Its Request handles own it.
    shed,      ///< Its handler will not run. Its Request handles own it.
    finished,  ///< Its channel owns it, until its replies can leave.
  };
  enum class Replies : std::uint8_t { none, sent, refused };

  static constexpr std::size_t stack_memory = 7680;

  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  /// For its handler's micro-thread.
  [[nodiscard]] virtual std::string_view name() const noexcept { return "request"; }
  /// What the log calls it if it was slow. Empty if it is meant to last.
  [[nodiscard]] virtual std::string describe() const { return "request"; }

  [[nodiscard]] Request handle() noexcept { return Request(*this); }
  void set_bytes(Buffer&& request) noexcept {
    bytes = std::move(request);
    size = bytes.size();
    memory += bytes.capacity();
  }
  [[nodiscard]] Result<void> send(Buffer&& reply);
  /// Sends what a handler returned. A client that has left is not the handler's failure.
  [[nodiscard]] Result<void> answer(Buffer&& reply);
  /// Has the caller, which is its handler, cancelled if the client closes its end.
  void cancel_at_peer_close() noexcept;

  /// A protocol that answers by itself puts the answer in `held`, and makes this `finished`.
  State state = State::parsed;
  Replies replies = Replies::none;

  // What the protocol says of it.
  bool exclusive = false;        ///< It must not run beside others of its connection.
  bool last = false;             ///< No request may follow it.
  bool owes_reply = false;       ///< If it ends so, its client would take the next reply for its own.
  bool reports_failure = false;  ///< Its handler's reply says that it failed.
  std::uint32_t route = 0;       ///< Among the protocol's `route_names`.
  Buffer bytes;
  std::string_view body;
  std::size_t size = 0;  ///< Of the request, for `limits.input`.
  /// For `limits.memory`. It starts out as an allowance for this record and its handler's stack.
  std::size_t memory = 512 + stack_memory;
  Duration time_left = Duration::max();  ///< If the request says.
  std::optional<Duration> timeout;       ///< In place of `timeouts.request`.
  std::size_t concurrency = SIZE_MAX;    ///< The most handlers of its route that may run with it.

  boost::intrusive_ptr<ReplyChannel> channel;
  std::uint64_t id = 0;
  RequestContext identity;  ///< Its id and its trace, once it is started or shed.
  SpanPointer span;         ///< Null unless it is being recorded.
  std::uint64_t place = 0;  ///< Among its connection's requests, from 1.
  TimePoint arrival;
  Deadline deadline;
  Buffer held;  ///< Replies that wait for earlier requests' replies.
  std::size_t largest_reply = 0;
  unsigned handles = 0;
  bool was_shed = false;
  MicroThread* to_cancel = nullptr;
  std::optional<AdaptiveLimit::Ticket> turn;  ///< While its route's concurrency limit counts it.
};

/// Requests that wait to start, with no stack.
struct RequestQueue : HookList<Exchange, RequestQueue> {};

}  // namespace mt::detail::frame
