#include <micro_thread/postgres/internal/login.h>

#include <libpq-fe.h>
#include <micro_thread/net/internal/address_text.h>

#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <cstdlib>

namespace mt::detail::postgres {
namespace {

using OptionList = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;

constexpr std::string_view socket_name = "/.s.PGSQL.";

Error bad_login(const char* reason) noexcept {
  return Error(std::errc::invalid_argument, "configure a PostgreSQL pool").with_reason(reason);
}

Keywords keywords_in(const OptionList& list) {
  Keywords keywords;
  for (const PQconninfoOption* option = list.get(); option != nullptr && option->keyword != nullptr;
       ++option) {
    if (option->val != nullptr && *option->val != '\0') keywords[option->keyword] = option->val;
  }
  return keywords;
}

/// With what the environment and the service file add. libpq fills those in before it checks the values, so a
/// value that it must refuse gets them without a connection.
Keywords with_defaults(Keywords keywords) {
  keywords["ssl_max_protocol_version"] = "none";
  const KeywordArrays arrays(keywords);
  const std::unique_ptr<PGconn, void (*)(PGconn*)> unconnected(
      PQconnectStartParams(arrays.names.data(), arrays.values.data(), 0), PQfinish);
  return keywords_in({PQconninfo(unconnected.get()), PQconninfoFree});
}

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items;
  boost::algorithm::split(items, list, [](char letter) { return letter == ','; });
  return items;
}

template <class Number>
std::optional<Number> number_in(std::string_view text) noexcept {
  Number number = 0;
  const auto [end, flaw] = std::from_chars(text.data(), text.data() + text.size(), number);
  return flaw == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Result<Host> read_host(const std::string& name, const std::string& literal, const std::string& port_text) {
  const std::uint16_t port = port_text.empty() ? 5432 : number_in<std::uint16_t>(port_text).value_or(0);
  if (port == 0) return bad_login("a port is not from 1 to 65535; in a URL's password, write / as %2F");
  const std::string& host = literal.empty() ? name : literal;
  if (host.empty()) return Host{"", "", port};
  const bool is_unix = host.starts_with('/') || host.starts_with('@');
  const std::string address = is_unix ? fmt::format("unix:{}{}{}", host, socket_name, port)
                              : host.find(':') != std::string::npos ? fmt::format("[{}]:{}", host, port)
                                                                    : fmt::format("{}:{}", host, port);
  if ((!is_unix && host.find('@') != std::string::npos) ||
      (!names_a_host(address) && !Endpoint::parse(address)))
    return bad_login("a host is no name, IP address or folder; in a URL's password, write @ as %40");
  return Host{name.empty() ? literal : name, address, port};
}

Result<std::vector<Host>> read_hosts(Keywords& all) {
  std::vector<std::string> names = items_of(all["host"]);
  std::vector<std::string> literals = items_of(all["hostaddr"]);
  std::vector<std::string> ports = items_of(all["port"]);
  if (all["host"].empty()) names.resize(literals.size());
  if (all["hostaddr"].empty()) literals.resize(names.size());
  if (ports.size() == 1) ports.assign(names.size(), std::string(ports.front()));
  if (literals.size() != names.size() || ports.size() != names.size())
    return bad_login("host, hostaddr and port have different numbers of items");
  std::vector<Host> hosts;
  for (std::size_t place = 0; place < names.size(); ++place) {
    Result<Host> host = read_host(names[place], literals[place], ports[place]);
    if (!host) return host.error();
    hosts.push_back(std::move(*host));
  }
  return hosts;
}

bool is_on_this_machine(const Endpoint& address) {
  const std::string text = address.to_string();
  return (address.family() != AF_INET && address.family() != AF_INET6) || text.starts_with("127.") ||
         text.starts_with("[::1]");
}

}  // namespace

KeywordArrays::KeywordArrays(const Keywords& keywords) {
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
}

Result<Login> read_login(const PoolOptions& options) {
  const OptionList parsed(PQconninfoParse(options.url.c_str(), nullptr), PQconninfoFree);
  if (!parsed || (options.url + options.password).find('\0') != std::string::npos) {
    return bad_login(
        "the connection string is malformed or has an unknown keyword; it is postgresql://USER:PASSWORD@HOST/"
        "DATABASE?KEYWORD=VALUE, with % written as %25, or KEYWORD=VALUE pairs, with '' around spaces");
  }
  Login login;
  login.keywords = keywords_in(parsed);
  Keywords all = with_defaults(login.keywords);
  if (!all.contains("target_session_attrs")) return bad_login("its service is not in a service file");
  Result<std::vector<Host>> hosts = read_hosts(all);
  if (!hosts) return hosts.error();
  login.hosts = std::move(*hosts);

  const std::string& role = all["target_session_attrs"];
  login.roles = role == "prefer-standby" ? std::vector<std::string>{"standby", "any"} : std::vector{role};
  if (all.contains("connect_timeout")) {
    const std::optional<int> seconds = number_in<int>(all["connect_timeout"]);
    if (!seconds) return bad_login("connect_timeout is a whole number of seconds");
    if (*seconds > 0) login.connect_timeout = std::chrono::seconds(*seconds);
  }
  login.has_sslmode =
      login.keywords.contains("sslmode") || std::getenv("PGSSLMODE") != nullptr || all["sslmode"] != "prefer";
  if (!all.contains("client_encoding")) login.keywords["client_encoding"] = "UTF8";
  login.keywords.try_emplace("fallback_application_name", program_invocation_short_name);
  if (!options.password.empty()) login.keywords["password"] = options.password;
  return login;
}

Keywords Login::keywords_for(const Host& host, const Endpoint& address, const std::string& role) const {
  Keywords all = keywords;
  all["host"] = host.name;
  all["port"] = std::to_string(host.port);
  all["target_session_attrs"] = role;
  const std::string text = address.to_string();
  all["hostaddr"] =
      address.family() == AF_INET || address.family() == AF_INET6 ? split_address(text)->host : "";
  if (!has_sslmode && !is_on_this_machine(address)) all["sslmode"] = "verify-full";
  return all;
}

Result<Host> host_at(const Endpoint& address, const std::string& name) {
  const std::string text = address.to_string();
  if (address.family() != AF_UNIX)
    return Host{name.empty() ? std::string(split_address(text)->host) : name, text, address.port()};
  const std::string_view path = std::string_view(text).substr(text.find(':') + 1);
  const std::size_t mark = path.rfind(socket_name);
  const auto port =
      number_in<std::uint16_t>(mark != std::string_view::npos ? path.substr(mark + socket_name.size()) : "");
  if (!port) return bad_login("a Unix address must end like /.s.PGSQL.5432");
  return Host{std::string(path.substr(0, mark)), text, *port};
}

}  // namespace mt::detail::postgres
