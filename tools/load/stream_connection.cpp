#include <load/codec.h>
#include <load/connection.h>
#include <micro_thread/net/buffered_stream.h>
#include <micro_thread/sync/event.h>

namespace load {
namespace {

/// Replies are judged and the next requests written in the scheduler's loop, so a request costs no switch
/// and no timer. The micro-thread only connects, watches for a stall, and closes.
class StreamConnection final : public Connection, mt::BufferedStream::Observer {
 public:
  using Connection::Connection;

 private:
  mt::Result<void> open(const mt::Endpoint& address) override {
    mt::Result<mt::Stream> connected = mt::connect(address, plan().connect_timeout());
    if (!connected) return connected.error();
    mt::Result<mt::BufferedStream> opened = mt::BufferedStream::open(std::move(*connected), *this);
    if (!opened) return opened.error();
    stream_ = std::move(*opened);
    codec_ = plan().protocol == Protocol::http ? make_http_codec(plan()) : make_echo_codec(plan());
    broken_.reset();
    return {};
  }

  void write(std::uint64_t id) override {
    const std::string_view request = codec_->request(id);
    // Replies make room, so a server that answers without reading would let the output grow for ever.
    if (stream_->unsent() > 2 * plan().pipeline * request.size())
      return fail(Outcome::wrong, "the server answers requests that it has not read");
    stream_->write(request);
  }

  void serve() override {
    stream_->read_more();
    while (broken_.wait(give_up_time()).failed_with(mt::Errc::timed_out)) {
      if (!pending_.empty() && give_up_time() <= mt::now()) fail(Outcome::timed_out, "no reply came");
    }
    usable_ = false;
    stream_.reset();
  }

  void on_input() noexcept override {
    const mt::TimePoint now = mt::now();
    while (usable_ && !pending_.empty() && take_reply(now)) {
    }
    if (!usable_) return;
    if (pending_.empty() && !stream_->input().empty()) {
      ++dispatcher_.tally().stray_replies;
      return fail(Outcome::wrong, {});
    }
    if (const std::error_code error = stream_->read_error()) return fail(error, "recv");
    stream_->read_more();
    refill(now);
  }

  void on_output() noexcept override {
    if (const std::error_code error = stream_->write_error()) fail(error, "send");
  }

  bool take_reply(mt::TimePoint now) {
    const bool ended = stream_->read_error() == mt::Errc::end_of_stream;
    const Reading reading = codec_->read(stream_->input(), pending_.front().id, ended);
    stream_->consume(reading.consumed);
    if (!reading.outcome) return false;
    settle(pending_.begin(), *reading.outcome, reading.cause, now);
    if (reading.last) fail(Outcome::connection_error, "an earlier reply ended the connection");
    return true;
  }

  void fail(std::error_code error, const char* step) {
    fail(Outcome::connection_error, mt::Error(error, step).message());
  }

  void fail(Outcome outcome, std::string_view cause) {
    abandon(outcome, cause);
    broken_.set();
  }

  std::optional<mt::BufferedStream> stream_;
  std::unique_ptr<Codec> codec_;
  mt::Event broken_;
};

}  // namespace

std::unique_ptr<Connection> make_stream_connection(Dispatcher& dispatcher) {
  return std::make_unique<StreamConnection>(dispatcher);
}

}  // namespace load
