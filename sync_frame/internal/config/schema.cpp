#include <sync_frame/internal/config/schema.h>

#include <sync_frame/internal/config/tls_setup.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <numeric>

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t near_miss = 2;
constexpr std::int64_t kib = 1024;
constexpr std::int64_t mib = 1024 * kib;

Key count(std::string path, std::int64_t fallback, std::string help) {
  return {.path = std::move(path),
          .fallback = fallback,
          .help = std::move(help),
          .least = 1,
          .most = 100'000'000};
}

Key size(std::string path, std::int64_t fallback, std::string help, std::int64_t least = 1) {
  return {.path = std::move(path),
          .fallback = fallback,
          .help = std::move(help),
          .is_size = true,
          .least = least,
          .most = 1024 * mib};
}

Key timeout(std::string path, Duration fallback, std::string help, Duration least = 1ms) {
  return {.path = std::move(path), .fallback = fallback, .help = std::move(help), .least = least.count()};
}

Key share(std::string path, double fallback, std::string help) {
  const auto find_flaw = [](const SettingValue& value) {
    return std::get<double>(value) >= 0 && std::get<double>(value) <= 1 ? "" : "a share is from 0 to 1";
  };
  return {.path = std::move(path), .fallback = fallback, .help = std::move(help), .find_flaw = find_flaw};
}

Key choice(std::string path, std::string fallback, std::vector<std::string> choices, std::string help) {
  return {.path = std::move(path),
          .fallback = std::move(fallback),
          .help = std::move(help),
          .choices = std::move(choices)};
}

Key memory_limit() {
  Key key =
      size("limits.memory", 0,
           "Requests and replies, over all workers; 0 is half of the cgroup's limit, or a quarter of RAM", 0);
  key.most = 16 * mib * mib;
  key.find_flaw = [](const SettingValue& value) {
    return std::get<std::int64_t>(value) == 0 || std::get<std::int64_t>(value) >= mib ? ""
                                                                                      : "the least is 1MiB";
  };
  return key;
}

Key fixed(Key key) {
  key.fixed = true;
  return key;
}

std::vector<Key> frame_keys() {
  return {
      fixed({.path = "workers",
             .fallback = std::int64_t{0},
             .help = "How many; 0 is one for each CPU, up to the cgroup's quota",
             .least = 0,
             .most = 1024}),
      fixed(choice("mode", "threads", {"threads", "processes"}, "What the workers are")),
      fixed({"pin", false, "Pin each worker to one of the CPUs that the process may use"}),
      fixed({"pid_file", std::string(), "Where to write the master's process id"}),
      fixed(size("stack_size", 128 * kib, "The stack of a handler", 32 * kib)),
      count("limits.connections", 100'000, "Open connections, over all workers"),
      count("limits.requests", 10'000, "Requests in flight, a worker"),
      count("limits.pipeline", 1024, "Requests in flight, a connection"),
      size("limits.frame", 16 * mib, "A request's frame, or its HTTP body"),
      size("limits.input", 4 * mib, "Bytes of requests in flight, a connection"),
      size("limits.output", mib, "Bytes of replies not yet sent, a connection"),
      count("limits.headers", 1000, "The number of an HTTP request's headers"),
      count("limits.handshakes", 1024, "TLS handshakes under way, a worker"),
      memory_limit(),
      timeout("limits.latency", never,
              "Also shed a route's requests once queueing makes them slower than this"),
      timeout("timeouts.request", 10s, "A request's deadline, from its arrival"),
      timeout("timeouts.queue", 1s, "A request's wait to start; never over half of timeouts.request"),
      timeout("timeouts.idle", 10min, "A connection with no request"),
      timeout("timeouts.read", 30s, "From a request's first byte to its last"),
      timeout("timeouts.write", 30s, "A client that takes none of its replies"),
      timeout("timeouts.handshake", 10s, "From a TLS client's connect to the end of its handshake"),
      timeout("timeouts.start", 30s, "A worker's start, and a new binary's"),
      timeout("timeouts.lame_duck", 0s, "Serving on after SIGTERM, while /readyz and gRPC health say no", 0s),
      timeout("timeouts.drain", 15s, "Finishing accepted requests at a stop or an upgrade", 0s),
      timeout("timeouts.stop", 5s, "After the drain, for cancelled handlers and on_stop"),
      timeout("timeouts.hang", 10s, "A worker that does not get to its timers", 100ms),
      fixed({"admin", std::vector<Endpoint>(),
             "Where to serve /metrics, /threads and the rest; empty is nowhere"}),
      fixed(timeout("diagnostics.stall", 500ms, "Report a micro-thread that holds its scheduler this long")),
      timeout("diagnostics.slow", 1s, "Log a sampled request that takes this long", 0s),
      share("diagnostics.sample", 0.01, "The share of requests that are timed for that"),
      choice("log.level", "info", {"debug", "info", "warning", "error"}, "The least that is logged"),
      fixed(choice("log.format", "text", {"text", "json"}, "The form of a line")),
      {"log.file", std::string(), "Appended to; empty is standard error"},
  };
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced =
          diagonal + (std::tolower(static_cast<unsigned char>(letter)) == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

std::string_view leaf(std::string_view path) { return path.substr(path.rfind('.') + 1); }

bool is_a_setting(const Key& key) { return key.path.starts_with("app."); }

// No released program can have a setting with the flag of one of these. The list never grows.
bool was_in_the_first_release(const Key& key) {
  constexpr std::string_view paths =
      " workers mode pin pid_file stack_size listen admin limits.connections limits.requests limits.pipeline"
      " limits.frame limits.input limits.output timeouts.request timeouts.queue timeouts.idle timeouts.read"
      " timeouts.write timeouts.start timeouts.drain timeouts.stop timeouts.hang diagnostics.stall"
      " diagnostics.slow diagnostics.sample log.level log.format log.file ";
  constexpr std::string_view backend_options =
      " addresses resolve_every balance connections max_in_flight max_buffered connect_timeout retries"
      " try_timeout hedge_after hedge_percentile budget budget_burst eject_after eject_time ";
  if (key.path.starts_with("backends."))
    return backend_options.find(fmt::format(" {} ", leaf(key.path))) != std::string_view::npos;
  return key.path.starts_with("listeners.") ||
         paths.find(fmt::format(" {} ", key.path)) != std::string_view::npos;
}

}  // namespace

Schema::Schema() : keys_(frame_keys()) { add_listener_tls_keys(*this, std::string(admin_listener), true); }

void Schema::add_http2_keys() {
  if (has_section("http2")) return;
  add({"http2.enabled", true, "Whether HTTP listeners speak HTTP/2 too; gRPC needs it"});
  add(timeout("http2.keepalive", 2min, "Ping a client that has been silent this long"));
  add(timeout("http2.keepalive_timeout", 20s, "Close its connection if the ping has no answer this long"));
  add(timeout("http2.max_age", never,
              "Ask a client to reconnect after about this long, so that load spreads"));
  add(timeout("http2.max_age_grace", never, "After that, for the requests that are still open"));
}

void Schema::add_grpc_keys() {
  if (has_section("grpc")) return;
  add(size("grpc.max_receive", 4 * mib, "A request message, after decompression"));
  add(size("grpc.max_send", 4 * mib, "A reply message"));
  add({"grpc.gzip", false, "Compress replies for clients that accept gzip"});
  add({"grpc.health", true, "Serve grpc.health.v1.Health"});
  add({"grpc.reflection", true, "Describe the services to tools such as grpcurl"});
  add({"grpc.json", true, "Let unary methods answer a JSON POST too"});
}

void Schema::settle_flag(Key& key) {
  const auto holder = std::ranges::find(keys_, key.flag(), &Key::flag);
  if (holder == keys_.end() || is_a_setting(key) == is_a_setting(*holder)) return;
  Key& frames = is_a_setting(key) ? *holder : key;
  if (was_in_the_first_release(frames)) return;
  Key moved = frames;
  do {
    moved.flag_prefix += "frame.";
  } while (std::ranges::find(keys_, moved.flag(), &Key::flag) != keys_.end());
  frames = std::move(moved);
}

std::size_t Schema::add(Key key) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  settle_flag(key);
  const std::string flag = key.flag();
  if (key.path.find_first_not_of(letters) != std::string::npos || key.path.ends_with('.') ||
      key.path.find("..") != std::string::npos || flag.starts_with("---")) {
    throw std::invalid_argument(
        fmt::format("{:?} is no name for a key: use letters, digits and _", key.path));
  }
  const auto clashes = [&](const Key& other) {
    return other.flag() == flag || other.path == key.path || key.path.starts_with(other.path + '.');
  };
  if (flag == "--help" || flag == "--config" || flag == "--check-config" || flag == "--listen" ||
      has_section(key.path) || std::ranges::any_of(keys_, clashes)) {
    throw std::invalid_argument(fmt::format("the name of {} is taken", key.path));
  }
  keys_.push_back(std::move(key));
  return keys_.size() - 1;
}

std::string Schema::listener_path(std::string_view name) {
  if (name == admin_listener) return std::string(name);
  return name == "main" ? "listen" : fmt::format("listeners.{}", name);
}

void Schema::add_listener(const std::string& name) {
  Key key = fixed({.path = listener_path(name),
                   .fallback = std::vector<Endpoint>(),
                   .help = "Where to listen; a bare port is on loopback",
                   .least = 1});
  if (find(key.path)) return;
  if (name != "main") return (void)add(std::move(key));
  key.fallback = key.parse({"9000"});
  keys_.push_back(std::move(key));
}

void Schema::set_default(std::string_view path, std::string_view text) {
  const std::optional<std::size_t> slot = find(path);
  if (!slot)
    throw std::invalid_argument(
        fmt::format("there is no key {:?}; the nearest is {}", path, nearest(path).path));
  try {
    keys_[*slot].fallback = keys_[*slot].parse({std::string(text)});
  } catch (const ConfigError& error) {
    throw std::invalid_argument(fmt::format("{} {}", path, error.what()));
  }
  for (Key& key : keys_) {
    if (std::ranges::find(key.implied_by, path) != key.implied_by.end()) key.fallback = true;
  }
}

void Schema::allow_only(std::string_view path, const std::string& choice) {
  set_default(path, choice);
  keys_[find(path).value()].choices = {choice};
}

std::optional<std::size_t> Schema::find(std::string_view path) const noexcept {
  const auto found = std::ranges::find(keys_, path, &Key::path);
  return found != keys_.end() ? std::optional(static_cast<std::size_t>(found - keys_.begin())) : std::nullopt;
}

bool Schema::has_section(std::string_view path) const noexcept {
  return std::ranges::any_of(keys_, [&](const Key& key) {
    return key.path.size() > path.size() && key.path.starts_with(path) && key.path[path.size()] == '.';
  });
}

// The last part also counts by itself, for a key that stands in the wrong section.
const Key& Schema::nearest(std::string_view text) const {
  text = text.substr(0, 100);
  const auto distance = [&](const Key& key) {
    const std::size_t whole = edit_distance(text, text.starts_with("--") ? key.flag() : key.path);
    return std::pair(std::min(whole, 2 * edit_distance(leaf(text), leaf(key.path)) + 2), whole);
  };
  return *std::ranges::min_element(keys_, {}, distance);
}

std::string Schema::misspelt_variable(std::string_view name) const {
  for (const Key& key : keys_) {
    const std::string lowered = boost::to_lower_copy(key.variable(), std::locale::classic());
    const bool lacks_app =
        is_a_setting(key) && name.substr(3) == key.variable().substr(std::string_view("MT_APP_").size());
    if (lacks_app || edit_distance(name.substr(0, 100), lowered) <= near_miss) return key.variable();
  }
  return {};
}

std::string Schema::nearest_flag(std::string_view text) const {
  std::string flag = nearest(text).flag();
  for (const char* other : {"--config", "--check-config", "--help"}) {
    const std::size_t distance = edit_distance(text, other);
    if (distance <= near_miss && distance < edit_distance(text, flag)) flag = other;
  }
  return flag;
}

}  // namespace mt::detail::frame
