#include <sync_frame/internal/config/secrets.h>

#include <micro_thread/http/detail/text.h>

#include <array>
#include <boost/algorithm/string/predicate.hpp>

namespace mt::detail::frame {
namespace {

constexpr std::string_view concealed = "***";

template <class Words>
bool has_any(std::string_view text, const Words& words) {
  return std::ranges::any_of(words, [&](const char* word) { return boost::icontains(text, word); });
}

std::string conceal_any_password(const std::string& text) {
  constexpr std::array pairs{"pass=", "password=", "passwd=", "pwd=", "token=", "secret=", "key=", "sig="};
  const std::size_t scheme = text.find("://");
  const std::size_t at = text.rfind('@');
  // A URL's user may be a token by itself. With no scheme, it takes `user:password@`, and not `unix:@name`.
  const bool has_login =
      at != std::string::npos && (scheme < at || (text.find(':') < at - 1 && text.find(' ') > at));
  if (!has_login && !has_any(text, pairs)) return text;
  std::string shown = scheme < text.find('=') ? conceal_user(text) : text;
  return shown != text && !has_any(shown, pairs) ? shown : conceal_all(text);
}

}  // namespace

std::string conceal_all(const std::string& text) { return std::string(text.empty() ? "" : concealed); }

// A malformed URL may have a secret anywhere before its last @, or in its query.
std::string conceal_user(const std::string& url) {
  const std::size_t at = url.rfind('@');
  std::string shown =
      at == std::string::npos ? url : std::string(concealed) + (url.find('?') < at ? "" : url.substr(at));
  if (const std::size_t mark = shown.find('?'); mark != std::string::npos)
    shown.replace(mark + 1, std::string::npos, concealed);
  const std::size_t scheme = url.find("://");
  return at != std::string::npos && scheme < at && http::is_token(url.substr(0, scheme))
             ? url.substr(0, scheme + 3) + shown
             : shown;
}

// Pairs may quote and escape, so all of them are hidden if any may be a secret.
std::string conceal_login(const std::string& text) {
  if (text.starts_with("postgres://") || text.starts_with("postgresql://")) return conceal_user(text);
  const bool is_harmless = text.find_first_of("'@") == std::string::npos && !boost::icontains(text, "pass") &&
                           !boost::icontains(text, "pwd");
  return is_harmless ? text : conceal_all(text);
}

std::string conceal_value(const std::string& pair) {
  const std::size_t colon = pair.find(':');
  const bool has_name = colon != std::string::npos && http::is_token(pair.substr(0, colon));
  return (has_name ? pair.substr(0, colon) + ": " : "") + std::string(concealed);
}

Conceal conceal_for_setting(std::string_view name) {
  constexpr std::array words{"password",    "passwd",      "passphrase", "_pass_",
                             "_pwd_",       "_auth_",      "secret",     "token",
                             "credential",  "apikey",      "api_key",    "access_key",
                             "private_key", "signing_key", "hmac_key",   "encryption_key"};
  std::string spaced = '_' + std::string(name) + '_';
  std::ranges::replace_if(spaced, [](char letter) { return letter == '-' || letter == '.'; }, '_');
  const bool names_a_place =
      boost::iends_with(name, "file") || boost::iends_with(name, "path") || boost::iends_with(name, "url");
  const bool is_secret = has_any(spaced, words);
  return is_secret && !names_a_place ? conceal_all : conceal_any_password;
}

}  // namespace mt::detail::frame
