#include <sync_frame/internal/http/response.h>

#include <fmt/chrono.h>
#include <micro_thread/http/detail/parser.h>
#include <micro_thread/http/detail/text.h>

#include <charconv>

namespace mt::detail::frame {
namespace {

/// Fills a Buffer that was made large enough, with no check for each part.
class ResponseWriter {
 public:
  explicit ResponseWriter(std::size_t most) {
    bytes_.resize(most);
    end_ = bytes_.data();
  }

  template <class... Parts>
  void add(const Parts&... parts) noexcept {
    (add_one(parts), ...);
  }
  void add_number(std::uint64_t number, int base = 10) noexcept {
    end_ = std::to_chars(end_, bytes_.end(), number, base).ptr;
  }
  [[nodiscard]] Buffer finish() && {
    bytes_.resize(static_cast<std::size_t>(end_ - bytes_.data()));
    return std::move(bytes_);
  }

 private:
  void add_one(std::string_view text) noexcept { end_ = std::ranges::copy(text, end_).out; }

  Buffer bytes_;
  char* end_;
};

}  // namespace

std::string_view date_now() {
  static thread_local std::time_t made_at = 0;
  static thread_local std::string date;
  if (const std::time_t time = std::time(nullptr); std::exchange(made_at, time) != time)
    date = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(time));
  return date;
}

bool is_set_by_the_frame(std::string_view name) noexcept {
  constexpr std::array<std::string_view, 4> names{"Content-Length", "Transfer-Encoding", "Connection",
                                                  "Date"};
  return std::ranges::any_of(names, [&](std::string_view own) { return http::equal_in_any_case(name, own); });
}

std::optional<std::uint64_t> length_to_state(const HttpResponse& response,
                                             const ResponseForm& form) noexcept {
  if (response.stream) return response.stream_size;
  if (!form.head_only || !response.body.empty()) return response.body.size();
  const std::string_view given =
      http::trim(http::find_field(response.headers, "Content-Length").value_or(""));
  std::uint64_t length = 0;
  return std::from_chars(given.begin(), given.end(), length).ptr == given.end() ? length : 0;
}

Result<void> check_status(int status) noexcept {
  if (status >= 200 && status <= 599) return {};
  return Error(std::errc::invalid_argument, "write a response")
      .with_reason("the status must be from 200 to 599");
}

Result<void> check_header(std::string_view name, std::string_view value) noexcept {
  if (http::is_token(name) && http::is_field_value(value)) return {};
  return Error(std::errc::invalid_argument, "write a response", name)
      .with_reason("the header has a character that HTTP does not allow");
}

bool needs_close(const HttpResponse& response, const ResponseForm& form) noexcept {
  return (response.stream && !response.stream_size && form.http_1_0) ||
         std::ranges::any_of(response.headers, [](const auto& header) {
           return http::equal_in_any_case(header.first, "Connection") &&
                  http::equal_in_any_case(header.second, "close");
         });
}

Result<Buffer> serialize(const HttpResponse& response, const ResponseForm& form) {
  if (auto allowed = check_status(response.status); !allowed) return allowed.error();
  constexpr std::size_t most_of_our_own = 208;
  const std::string_view body =
      form.has_body(response) && !response.stream ? response.body : std::string_view();
  std::size_t size = most_of_our_own + body.size();
  for (const auto& [name, value] : response.headers) size += name.size() + value.size() + 4;

  ResponseWriter out(size);
  out.add("HTTP/1.1 ");
  out.add_number(static_cast<std::uint64_t>(response.status));
  out.add(" ", http::reason_phrase(response.status), "\r\nDate: ", date_now(), "\r\n");
  bool has_type = false;
  for (const auto& [name, value] : response.headers) {
    if (auto allowed = check_header(name, value); !allowed) return allowed.error();
    has_type = has_type || http::equal_in_any_case(name, "Content-Type");
    if (!is_set_by_the_frame(name)) out.add(name, ": ", value, "\r\n");
  }
  if (ResponseForm().has_body(response)) {
    if (!has_type) out.add("Content-Type: ", default_content_type, "\r\n");
    if (const std::optional<std::uint64_t> length = length_to_state(response, form)) {
      out.add("Content-Length: ");
      out.add_number(*length);
      out.add("\r\n");
    }
    if (form.is_chunked(response)) out.add("Transfer-Encoding: chunked\r\n");
  }
  if (response.status == 205) out.add("Content-Length: 0\r\n");
  if (form.closes || form.http_1_0) out.add("Connection: ", form.closes ? "close" : "keep-alive", "\r\n");
  out.add("\r\n", body);
  return std::move(out).finish();
}

Buffer serialize_chunk(std::string_view piece) {
  constexpr std::size_t most_framing = 20;
  ResponseWriter out(piece.size() + most_framing);
  out.add_number(piece.size(), 16);
  out.add("\r\n", piece, "\r\n");
  return std::move(out).finish();
}

}  // namespace mt::detail::frame
