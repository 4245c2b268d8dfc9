#include <micro_thread/redis/internal/error_reply.h>

#include <micro_thread/net/internal/address_text.h>

#include <algorithm>
#include <array>

namespace mt::detail::redis {
namespace {

/// What an EXEC's error begins with if the server refused the EXEC itself. The cause follows.
constexpr std::string_view exec_refused = "EXECABORT Transaction discarded because of: ";

Code code_of(std::string_view word) noexcept {
  static constexpr std::array<std::pair<std::string_view, Code>, 17> codes{{
      {"WRONGTYPE", Code::wrong_type},
      {"NOAUTH", Code::no_auth},
      {"WRONGPASS", Code::no_auth},
      {"NOPERM", Code::no_permission},
      {"DENIED", Code::no_permission},
      {"NOSCRIPT", Code::no_script},
      {"READONLY", Code::read_only},
      {"LOADING", Code::loading},
      {"BUSY", Code::busy},
      {"MASTERDOWN", Code::master_down},
      {"OOM", Code::out_of_memory},
      {"EXECABORT", Code::aborted},
      {"MOVED", Code::moved},
      {"ASK", Code::ask},
      {"TRYAGAIN", Code::try_again},
      {"CROSSSLOT", Code::cross_slot},
      {"CLUSTERDOWN", Code::cluster_down},
  }};
  for (const auto& [name, code] : codes) {
    if (name == word) return code;
  }
  return Code::error;
}

/// "SLOT HOST:PORT", and nothing more.
bool is_redirection(std::string_view text) noexcept {
  const auto is_number = [](std::string_view digits) {
    return !digits.empty() && digits.find_first_not_of("0123456789") == std::string_view::npos;
  };
  return std::ranges::count(text, ' ') == 1 && is_number(text.substr(0, text.find(' '))) &&
         is_number(text.substr(text.rfind(':') + 1));
}

/// `text` follows the code. Where the server names itself, any name will do.
bool says_it_did_not_run(Code code, std::string_view text) noexcept {
  switch (code) {
    case Code::no_auth: return text == "Authentication required.";
    case Code::no_script:
      return text == "No matching script. Please use EVAL." || text == "No matching script.";
    case Code::read_only:
      return text == "You can't write against a read only replica." ||
             text == "You can't write against a read only slave.";
    case Code::loading: return text.ends_with(" is loading the dataset in memory");
    case Code::busy:
      return text.ends_with(" KILL or SHUTDOWN NOSAVE.") || text.ends_with(" a module command.");
    case Code::master_down: return text.ends_with("-serve-stale-data is set to 'no'.");
    case Code::moved:
    case Code::ask: return is_redirection(text);
    case Code::try_again: return text == "Multiple keys request during rehashing of slot";
    case Code::cluster_down:
      return text == "The cluster is down" || text == "Hash slot not served" ||
             text == "The cluster is down and only accepts read commands";
    default: return false;
  }
}

}  // namespace

Error error_of(std::string_view text) noexcept {
  // A master that becomes a replica ends its blocking commands with this.
  if (text.starts_with("UNBLOCKED force unblock"))
    return Error(Code::read_only, "call").with_peer_message(text);
  const std::string_view word = text.substr(0, text.find(' '));
  const Code code = code_of(word);
  const bool did_not_run = says_it_did_not_run(code, text.substr(std::min(text.size(), word.size() + 1)));
  return Error(code, "call").with_peer_message(text).with_sent(!did_not_run);
}

Result<Reply> outcome_of(Reply&& reply, const Endpoint& peer) noexcept {
  if (reply.kind() == Reply::Kind::error) return with_peer(error_of(reply.text()), peer);
  return std::move(reply);
}

bool is_refusal(const Error& error) noexcept {
  const bool is_passing =
      error == Code::read_only || error == Code::loading || error == Code::master_down || error == Code::busy;
  return is_passing && !error.may_have_been_sent();
}

std::optional<Error> transaction_failure(std::span<const Result<Reply>> outcomes) noexcept {
  const auto failed = std::ranges::find_if(outcomes, [](const Result<Reply>& one) { return !one; });
  if (failed == outcomes.end()) return std::nullopt;
  if (!outcomes.front()) {  // Without the MULTI, the server ran the commands one by one.
    const auto may_have_run = [](const Result<Reply>& one) {
      return one || one.error().may_have_been_sent();
    };
    return failed->error().with_sent(std::ranges::any_of(outcomes.first(outcomes.size() - 1), may_have_run));
  }
  // An EXEC that has a reply has run. Some proxies let it, after an error.
  if (outcomes.back()) return failed->error().with_sent();
  const std::string_view text = failed->error().peer_message();
  if (!text.starts_with(exec_refused)) return failed->error();
  return error_of(text.substr(exec_refused.size())).with_peer(failed->error().peer());
}

Result<Reply> outcome_of_transaction(std::span<Result<Reply>> outcomes) noexcept {
  if (const std::optional<Error> failure = transaction_failure(outcomes)) return *failure;
  if (outcomes.back()->is_nil()) return Error(Code::conflict, "call");
  return std::move(outcomes.back());
}

}  // namespace mt::detail::redis
