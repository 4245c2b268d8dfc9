#include <micro_thread/redis/internal/client_state.h>

#include <micro_thread/net/internal/address_text.h>
#include <uriparser/Uri.h>

#include <charconv>

#ifdef MT_HAVE_TLS
#include <micro_thread/tls/client.h>
#endif

namespace mt::detail::redis {
namespace {

// No error quotes any of the URL: in one that is malformed, the password may be anywhere.
Error bad_option(const char* reason) noexcept {
  return Error(std::errc::invalid_argument, "configure a Redis client").with_reason(reason);
}

std::string_view text_of(const UriTextRangeA& range) noexcept { return {range.first, range.afterLast}; }

std::string unescaped(std::string_view escaped) {
  std::string text(escaped);
  const char* end = uriUnescapeInPlaceExA(text.data(), URI_FALSE, URI_BR_DONT_TOUCH);
  text.resize(static_cast<std::size_t>(end - text.data()));
  return text;
}

/// Empty text leaves `number` alone.
template <class Number>
bool read_whole_number(std::string_view text, Number& number) noexcept {
  const auto [end, flaw] = std::from_chars(text.data(), text.data() + text.size(), number);
  return text.empty() || (flaw == std::errc() && end == text.data() + text.size());
}

Result<void> take_login(std::string_view login, ClientOptions& options) {
  const std::size_t colon = login.find(':');
  if (!login.empty() && colon == std::string_view::npos && options.password.empty())
    return bad_option("the URL's login must be USER:PASSWORD@ or :PASSWORD@, with the colon");
  if (options.user.empty()) options.user = unescaped(login.substr(0, colon));
  if (options.password.empty() && colon != std::string_view::npos)
    options.password = unescaped(login.substr(colon + 1));
  return {};
}

Result<void> take_address(const UriUriA& url, BackendOptions& options) {
  std::uint16_t port = 6379;
  if (!read_whole_number(text_of(url.portText), port) || port == 0)
    return bad_option("the URL's port is not a number from 1 to 65535");
  if (!options.addresses.empty() || options.resolver) return {};
  const std::string_view host = text_of(url.hostText);
  if (host.empty()) return bad_option("the URL has no host");
  std::string address =
      url.hostData.ip6 != nullptr ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
  const bool is_literal = url.hostData.ip4 != nullptr || url.hostData.ip6 != nullptr;
  if (!is_literal && (url.hostData.ipFuture.first != nullptr || !names_a_host(address)))
    return bad_option("the URL's host is neither a name nor an IP address");
  options.addresses = {std::move(address)};
  return {};
}

Result<void> turn_on_tls(BackendOptions& options) {
  if (options.tls) return {};
#ifdef MT_HAVE_TLS
  return mt::tls::Client::create().map([&](const mt::tls::Client& made) { options.tls = made; });
#else
  return bad_option("rediss:// needs libmt-tls, and this build has none: install OpenSSL 3 and build again");
#endif
}

Result<void> take_url(ClientOptions& options) {
  UriUriA url{};
  const char* text = options.url.data();
  if (uriParseSingleUriExA(&url, text, text + options.url.size(), nullptr) != URI_SUCCESS)
    return bad_option("the URL is malformed; in a password, write such as @, / and # as %40, %2F and %23");
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> members(&url, uriFreeUriMembersA);

  const bool is_tls = is_word(text_of(url.scheme), "REDISS");
  if ((!is_tls && !is_word(text_of(url.scheme), "REDIS")) || url.hostText.first == nullptr)
    return bad_option("the URL must begin with redis:// or rediss://");
  if (url.query.first != nullptr || url.fragment.first != nullptr)
    return bad_option("the URL takes no ? or #; in a password, write them as %3F and %23");
  std::size_t database = 0;
  if (url.pathHead != url.pathTail ||
      (url.pathHead != nullptr && !read_whole_number(text_of(url.pathHead->text), database)))
    return bad_option("the URL's path must be a database's number; in a password, write / as %2F");
  if (options.database == 0) options.database = database;
  if (auto taken = take_login(text_of(url.userInfo), options); !taken) return taken;
  if (auto taken = take_address(url, options.backend); !taken) return taken;
  return is_tls ? turn_on_tls(options.backend) : Result<void>();
}

}  // namespace

Result<ClientOptions> resolve_options(ClientOptions options) {
  for (const std::string& address : options.backend.addresses) {
    if (!address.starts_with("unix:") &&
        (address.find('@') != std::string::npos || address.find("://") != std::string::npos))
      return bad_option("an address is HOST:PORT; a URL or a login belongs in url");
  }
  if (!options.url.empty()) {
    if (auto taken = take_url(options); !taken) return taken.error();
  }
  if (options.backend.addresses.empty() && !options.backend.resolver)
    return bad_option("it has no URL, no address and no resolver");
  if (options.timeout < Duration::zero()) return bad_option("timeout must not be negative");
  if (options.idle_timeout <= Duration::zero()) return bad_option("idle_timeout must be positive");
  if (options.max_response < 1024) return bad_option("max_response must be at least 1 KiB");
  if (options.max_dedicated == 0) return bad_option("max_dedicated must be positive");
  if (options.cluster && options.database != 0) return bad_option("a cluster has only database 0");
  return options;
}

}  // namespace mt::detail::redis
