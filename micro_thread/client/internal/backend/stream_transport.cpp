#include <micro_thread/client/internal/backend/transport.h>

#include <micro_thread/client/internal/dialer.h>
#include <micro_thread/net/buffered_stream.h>
#include <micro_thread/net/internal/tls/filter.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {
namespace {

class StreamTransport final : public Transport, BufferedStream::Observer {
 public:
  explicit StreamTransport(const Framing& framing) noexcept : framing_(framing) {}

  Result<void> open(Stream stream, std::string_view input) {
    filter_ = socket_of(stream).filter();
    if (filter_ != nullptr) filter_->wake_when_asked_to_leave(owner_);
    return BufferedStream::open(std::move(stream), *this, input).map([this](BufferedStream opened) {
      stream_ = std::move(opened);
    });
  }

  void write(std::string_view frame) override { stream_->write(frame); }
  std::size_t unsent() const noexcept override { return stream_->unsent(); }
  std::string_view unread() const noexcept override { return stream_->input(); }
  bool has_failed() const noexcept override { return stream_->read_error() || stream_->write_error(); }
  bool was_asked_to_leave() const noexcept override {
    return filter_ != nullptr && filter_->was_asked_to_leave();
  }

  Result<std::string_view> next() override {
    Result<std::string_view> frame = stream_->next_frame(framing_);
    if (!frame) return frame.error().with_step("recv");
    if (!frame->empty()) return frame;
    if (const std::error_code code = stream_->read_error()) return Error(code, "recv");
    if (const std::error_code code = stream_->write_error()) return Error(code, "send");
    stream_->read_more();
    return frame;
  }

 private:
  void on_input() noexcept override { scheduler_.wake(owner_); }

  void on_output() noexcept override {
    if (wants_room || stream_->write_error()) scheduler_.wake(owner_);
  }

  Scheduler& scheduler_ = *Scheduler::current();
  MicroThread& owner_ = scheduler_.running();
  const Framing& framing_;
  std::optional<BufferedStream> stream_;
  Filter* filter_ = nullptr;
};

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Result<std::unique_ptr<Transport>> Transport::open_stream(Target target, const Codec& codec,
                                                          const BackendOptions& options) {
  TlsConnector opened_with = options.tls;
  Dialer::Options dialling{.host = target.host, .user_timeout = options.user_timeout, .tls = options.tls};
  Buffer unread;
  if (codec.handshake) {
    dialling.handshake = [&](Stream& stream, std::string_view host) {
      Handshake connection(stream, *codec.framing, host);
      Result<void> shaken = codec.handshake(connection);
      unread.append(connection.unread());
      return shaken;
    };
  }
  Result<Stream> stream = Dialer(std::move(dialling)).dial({&target.address, 1}, options.connect_timeout);
  if (!stream) return stream.error();
  return adopt_stream(std::move(*stream), *codec.framing, std::move(opened_with), unread);
}

Result<std::unique_ptr<Transport>> Transport::adopt_stream(Stream stream, const Framing& framing,
                                                           TlsConnector opened_with, std::string_view input) {
  auto transport = std::make_unique<StreamTransport>(framing);
  transport->tls = std::move(opened_with);
  if (auto opened = transport->open(std::move(stream), input); !opened) return opened.error();
  return transport;
}

}  // namespace mt::detail
