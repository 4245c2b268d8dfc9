#include <load/codec.h>

#include <boost/beast/http/basic_parser.hpp>
#include <limits>

namespace load {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::uint32_t longest_head = 64 * 1024;

/// Parses one response, and searches its body as that passes, so a body of any size takes no memory.
class Response final : public http::basic_parser<false> {
 public:
  explicit Response(std::string_view wanted) : found(wanted.empty()), wanted_(wanted) {
    eager(true);
    header_limit(longest_head);
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  int code = 0;
  bool found;

 private:
  std::size_t search(Text piece) {
    if (found) return piece.size();
    window_.append(piece.data(), piece.size());
    found = window_.find(wanted_) != std::string::npos;
    // The text may straddle two pieces.
    window_.erase(0, window_.size() - std::min(window_.size(), wanted_.size()));
    return piece.size();
  }

  void on_response_impl(int number, Text, int, error_code&) override { code = number; }
  std::size_t on_body_impl(Text piece, error_code&) override { return search(piece); }
  std::size_t on_chunk_body_impl(std::uint64_t, Text piece, error_code&) override { return search(piece); }

  void on_request_impl(http::verb, Text, Text, int, error_code&) override {}
  void on_field_impl(http::field, Text, Text, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  std::string_view wanted_;
  std::string window_;
};

std::string request_for(const HttpPlan& plan) {
  std::string text = fmt::format("GET {} HTTP/1.1\r\n", plan.path);
  bool has_host = false;
  for (const std::string& header : plan.headers) {
    has_host = has_host || boost::beast::iequals(Text(header).substr(0, 5), "host:");
    text += header + "\r\n";
  }
  if (!has_host) text += fmt::format("Host: {}\r\n", plan.host);
  return text + "\r\n";
}

class HttpCodec final : public Codec {
 public:
  explicit HttpCodec(const HttpPlan& plan) : plan_(plan), request_(request_for(plan)) {}

  std::string_view request(std::uint64_t /*id*/) override { return request_; }

  Reading read(std::string_view input, std::uint64_t /*id*/, bool ended) override {
    std::size_t consumed = 0;
    while (true) {
      if (!response_) response_.emplace(plan_.body_contains);
      error_code error;
      if (consumed < input.size()) {
        const std::string_view rest = input.substr(consumed);
        consumed += response_->put(boost::asio::const_buffer(rest.data(), rest.size()), error);
      } else if (ended && response_->is_header_done() && response_->need_eof()) {
        response_->put_eof(error);
      } else {
        return {consumed};
      }
      if (error == http::error::need_more) return {consumed};
      if (error) return {consumed, Outcome::wrong, explain("bad HTTP: {}", error.message()), true};
      if (!response_->is_done()) continue;
      if (response_->code / 100 != 1) return judge(consumed);
      response_.reset();  // An interim response: the real one follows.
    }
  }

 private:
  Reading judge(std::size_t consumed) {
    Reading reading{.consumed = consumed, .outcome = Outcome::ok, .last = !response_->keep_alive()};
    if (const int code = response_->code; code != plan_.status) {
      reading.outcome = code == 429 || code == 503 ? Outcome::refused : Outcome::wrong;
      reading.cause = explain("the status is {}", code);
    } else if (!response_->found) {
      reading.outcome = Outcome::wrong;
      reading.cause = "the body lacks the text";
    }
    response_.reset();
    return reading;
  }

  template <class T>
  std::string_view explain(fmt::format_string<const T&> format, const T& detail) {
    return cause_ = fmt::format(format, detail);
  }

  const HttpPlan& plan_;
  std::string request_;
  std::optional<Response> response_;
  std::string cause_;
};

}  // namespace

std::unique_ptr<Codec> make_http_codec(const Plan& plan) { return std::make_unique<HttpCodec>(plan.http); }

}  // namespace load
