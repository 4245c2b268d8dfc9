#include <sync_frame/internal/serve/framed_protocol.h>

namespace mt::detail::frame {
namespace {

class FrameParser final : public Parser {
 public:
  explicit FrameParser(Framing framing) noexcept : framing_(std::move(framing)) {}

  Result<std::unique_ptr<Exchange>> next(BufferedStream& stream) override {
    const Result<std::string_view> frame = stream.next_frame(framing_);
    if (!frame) return frame.error();
    if (frame->empty()) return nullptr;
    auto exchange = std::make_unique<Exchange>();
    exchange->bytes.append(*frame);
    exchange->body = framing_.body(exchange->bytes);
    exchange->size = frame->size();
    return exchange;
  }

 private:
  Framing framing_;
};

class FramedProtocol final : public Protocol {
 public:
  FramedProtocol(std::optional<Framing> framing, Handler handler, ServeOptions options)
      : Protocol(framing && options.ordered),
        framing_(std::move(framing)),
        handler_(std::move(handler)),
        options_(std::move(options)) {}

  std::unique_ptr<Parser> new_parser(const Config& config) const override {
    return std::make_unique<FrameParser>(
        framing_->with_limit(std::min(framing_->limit(), config.limits.frame)));
  }

  Result<void> handle(Exchange& exchange, Request& request) const override {
    Result<Buffer> reply = handler_(request);
    if (!reply) return reply.error();
    return exchange.answer(std::move(*reply));
  }

  bool refuse(Exchange& exchange, const Error& why) const override {
    if (!options_.refusal) return false;
    Buffer refusal = options_.refusal(exchange.handle(), why);
    return !refusal.empty() && exchange.answer(std::move(refusal));
  }

 private:
  std::optional<Framing> framing_;
  Handler handler_;
  ServeOptions options_;
};

}  // namespace

std::unique_ptr<Protocol> framed_protocol(std::optional<Framing> framing, Handler handler,
                                          ServeOptions options) {
  return std::make_unique<FramedProtocol>(std::move(framing), std::move(handler), std::move(options));
}

}  // namespace mt::detail::frame
