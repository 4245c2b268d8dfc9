#pragma once

#include <micro_thread/net/buffered_stream.h>
#include <sync_frame/internal/config/config.h>
#include <sync_frame/internal/serve/exchange.h>

namespace mt::detail::frame {

/// Cuts one connection's input into requests.
class Parser {
 public:
  Parser() = default;
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  virtual ~Parser() = default;

  /// Null if it needs more input. After an error the connection takes no more.
  [[nodiscard]] virtual Result<std::unique_ptr<Exchange>> next(BufferedStream& stream) = 0;
  /// Whether it has consumed part of a request, so that the connection cannot move to another worker.
  [[nodiscard]] virtual bool holds_input() const noexcept { return false; }
  /// What to tell a client whose request timed out, or else ended, half way. It may be null.
  [[nodiscard]] virtual std::unique_ptr<Exchange> give_up(bool /*timed_out*/) { return nullptr; }

  enum class Feed : std::uint8_t { paused, whole, piece_by_piece };
  /// Only while it `is_feeding`: what that request wants now.
  [[nodiscard]] virtual Feed feed() const noexcept { return Feed::paused; }

  bool is_feeding = false;          ///< The input is the body of a request that it has already given.
  bool has_stopped_midway = false;  ///< It takes no more input, though the client may send more of a body.
  bool has_met_http2 = false;       ///< The input begins with its preface.
  std::size_t memory = 0;           ///< What the part of a request that it holds takes.
  std::size_t announced = 0;        ///< What the whole request will take, if that is known.
};

/// What a server does with its requests. All workers share one.
class Protocol {
 public:
  explicit Protocol(bool is_ordered) noexcept : ordered(is_ordered) {}
  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;
  virtual ~Protocol() = default;

  [[nodiscard]] virtual std::unique_ptr<Parser> new_parser(const Config& config) const = 0;
  /// Each has a concurrency limit and metrics of its own. An empty name stands for the whole listener.
  [[nodiscard]] virtual std::vector<std::string> route_names() const { return {""}; }
  /// If so, TLS offers it by ALPN, and a reply can announce that the connection closes.
  [[nodiscard]] virtual bool is_http() const noexcept { return false; }
  /// Reads what a whole frame or datagram says about itself. After an error it is no request.
  [[nodiscard]] virtual Result<void> inspect(Exchange& /*exchange*/) const { return {}; }
  /// Makes `reply` say whose it is, or says why it cannot be sent.
  [[nodiscard]] virtual Result<void> stamp(Exchange& /*exchange*/, Buffer& /*reply*/) const { return {}; }
  /// Fills in the request's `identity`, and may begin its span.
  virtual void identify(Exchange& exchange) const noexcept {
    RequestContextAccess::edit(exchange.identity).id = exchange.id;
  }
  /// Runs the user's handler.
  [[nodiscard]] virtual Result<void> handle(Exchange& exchange, Request& request) const = 0;
  /// Tells the client that its request was shed or failed. False if the protocol has no way to.
  [[nodiscard]] virtual bool refuse(Exchange& exchange, const Error& why) const = 0;
  /// The request has been handled, shed or answered by the parser.
  virtual void report(Exchange& /*exchange*/) const noexcept {}

  const bool ordered;
};

}  // namespace mt::detail::frame
