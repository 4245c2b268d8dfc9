#include <micro_thread/redis/internal/cluster/slots.h>

#include <micro_thread/net/internal/address_text.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <charconv>
#include <set>

namespace mt::detail::redis {
namespace {

using mt::redis::Code;

std::optional<std::int64_t> whole_number(std::string_view text) noexcept {
  std::int64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

bool is_slot(std::int64_t number) noexcept { return number >= 0 && std::cmp_less(number, slot_count); }

/// Redis writes IPv6 addresses with no brackets, and "?" for a name that it does not know.
std::optional<std::string> node_address(std::string_view host, std::int64_t port, std::string_view sender) {
  if (host.empty()) {
    const Result<HostAndPort> split = split_address(sender);
    if (!split) return {};
    host = split->host;
  }
  if (host == "?" || host.size() > 253 || port < 1 || port > 65535) return {};
  std::string address = host.find(':') != std::string_view::npos ? fmt::format("[{}]:{}", host, port)
                                                                 : fmt::format("{}:{}", host, port);
  if (names_a_host(address)) return address;
  const Result<Endpoint> literal = Endpoint::parse(address);
  if (!literal || literal->family() == AF_UNIX) return {};
  return literal->to_string();
}

std::optional<std::string> node_address(const Reply& node, std::string_view sender) {
  const std::span<const Reply> fields = node.items();
  return fields.size() < 2 ? std::nullopt : node_address(fields[0].text(), fields[1].integer(), sender);
}

bool is_slot_range(std::span<const Reply> fields) noexcept {
  const auto holds_slot = [](const Reply& field) {
    return field.kind() == Reply::Kind::integer && is_slot(field.integer());
  };
  return fields.size() >= 3 && holds_slot(fields[0]) && holds_slot(fields[1]) &&
         fields[0].integer() <= fields[1].integer();
}

}  // namespace

Slot slot_of(std::string_view key) noexcept {
  if (const std::size_t open = key.find('{'); open != std::string_view::npos) {
    const std::size_t close = key.find('}', open);
    if (close != std::string_view::npos && close != open + 1) key = key.substr(open + 1, close - open - 1);
  }
  boost::crc_optimal<16, 0x1021, 0, 0, false, false> xmodem;
  xmodem.process_bytes(key.data(), key.size());
  return static_cast<Slot>(xmodem.checksum() % slot_count);
}

std::optional<Slot> slot_of_first_key(const Command& command) noexcept {
  const std::optional<std::string_view> key = first_key(command);
  return key ? std::optional(slot_of(*key)) : std::nullopt;
}

Result<std::optional<std::string_view>> common_key(std::span<const Command> commands,
                                                   std::optional<std::string_view> so_far) noexcept {
  std::optional<std::string_view> guess;
  for (const Command& command : commands) {
    const std::optional<std::string_view> key = first_key(command);
    if (!key) continue;
    if (CommandAccess::row(command) == 0) {  // Where an unknown command has its key is only a guess.
      if (!guess) guess = key;
    } else if (!so_far) {
      so_far = key;
    } else if (slot_of(*key) != slot_of(*so_far)) {
      return Error(Code::cross_slot, "call")
          .with_reason("these commands run on one node, so give their keys one hash tag, as in {user7}.name");
    }
  }
  return so_far ? so_far : guess;
}

std::optional<Redirection> redirection_of(const Error& error) {
  const std::string_view text = error.peer_message();
  const std::size_t first = text.find(' ');
  const std::size_t second = text.rfind(' ');
  const std::size_t colon = text.rfind(':');
  if (first == second || colon == std::string_view::npos || colon < second) return {};
  const std::optional<std::int64_t> slot = whole_number(text.substr(first + 1, second - first - 1));
  const std::optional<std::int64_t> port = whole_number(text.substr(colon + 1));
  if (!slot || !is_slot(*slot) || !port) return {};
  std::optional<std::string> address =
      node_address(text.substr(second + 1, colon - second - 1), *port, error.peer());
  if (!address) return {};
  return Redirection{static_cast<Slot>(*slot), std::move(*address)};
}

Result<Layout> layout_of(const Reply& reply, std::string_view sender) {
  const Error flaw(Code::unexpected_reply, "read the cluster's slots", sender);
  if (reply.kind() != Reply::Kind::array || reply.items().size() > slot_count)
    return flaw.with_reason("the reply is no list of slots");
  Layout layout;
  std::set<std::string> masters;
  std::set<std::string> replicas;
  for (const Reply& entry : reply.items()) {
    const std::span<const Reply> fields = entry.items();
    if (!is_slot_range(fields)) return flaw.with_reason("a range of slots is malformed");
    std::optional<std::string> master = node_address(fields[2], sender);
    if (!master) continue;
    masters.insert(*master);
    layout.ranges.push_back(
        {static_cast<Slot>(fields[0].integer()), static_cast<Slot>(fields[1].integer()), std::move(*master)});
    for (const Reply& node : fields.subspan(3)) {
      std::optional<std::string> replica = node_address(node, sender);
      if (replica && replicas.size() < most_cluster_nodes) replicas.insert(std::move(*replica));
    }
  }
  if (masters.size() > most_cluster_nodes)
    return flaw.with_reason("it has too many masters").with_limit(most_cluster_nodes);
  if (layout.ranges.empty()) {
    return Error(Code::cluster_down, "read the cluster's slots", sender)
        .with_reason("no slot has a master with an address");
  }
  std::ranges::sort(layout.ranges, {}, &SlotRange::first);
  const auto overlap = [](const SlotRange& one, const SlotRange& next) { return one.last >= next.first; };
  if (std::ranges::adjacent_find(layout.ranges, overlap) != layout.ranges.end())
    return flaw.with_reason("two ranges of slots overlap");
  layout.replicas.assign(replicas.begin(), replicas.end());
  return layout;
}

}  // namespace mt::detail::redis
