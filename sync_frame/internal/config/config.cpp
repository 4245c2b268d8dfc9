#include <sync_frame/internal/config/config.h>

#include <micro_thread/service/host_options.h>
#include <sync_frame/internal/config/config_file.h>
#include <sync_frame/internal/config/environment_keys.h>
#include <sync_frame/internal/config/memory_limit.h>
#include <sync_frame/internal/config/packing.h>
#include <unistd.h>

namespace mt::detail::frame {

void Config::read_values(const Flags& flags) {
  for (const Key& key : schema_.keys()) values_.push_back(key.fallback);
  std::set<std::size_t> given = parse_config_file(schema_, flags.config_file, text, values_);
  for (const auto& [slot, value] : flags.values) {
    values_[slot] = value;
    given.insert(slot);
  }
  for (const auto& [slot, secret] : secrets_) {
    values_[slot] = parse_secret(schema_.keys()[slot], secret);
    given.insert(slot);
  }
  const auto is_given = [&](const std::string& path) { return given.contains(schema_.find(path).value()); };
  for (std::size_t slot = 0; slot < values_.size(); ++slot) {
    // What is said in so many words wins.
    if (!given.contains(slot) && std::ranges::any_of(schema_.keys()[slot].implied_by, is_given))
      values_[slot] = true;
  }
}

Config::Config(const Schema& schema, const Flags& flags, std::string file_text, const Config* running,
               std::optional<std::string_view> packed_files)
    : text(std::move(file_text)), schema_(schema) {
  if (packed_files) {
    for (const auto& file : flags.secret_files) secrets_.emplace(file.first, unpack_text(*packed_files));
  } else {
    secrets_ = read_secret_files(schema, flags);
  }
  read_values(flags);
  for (std::size_t slot = 0; slot < values_.size(); ++slot) {
    const Key& key = schema.keys()[slot];
    if (running != nullptr && key.fixed && values_[slot] != running->at(slot)) {
      values_[slot] = running->at(slot);
      held_back.push_back(key.path);
    }
    const bool is_empty = values_[slot] == SettingValue(std::vector<Endpoint>()) ||
                          values_[slot] == SettingValue(std::vector<std::string>());
    if (is_empty && key.least > 0) {
      throw ConfigError(
          fmt::format("{} has no address: give {}, or set it in the file", key.path, key.flag()));
    }
  }

  const auto count = [this](std::string_view path) {
    return static_cast<std::size_t>(get<std::int64_t>(path));
  };
  const auto span = [this](std::string_view name) { return get<Duration>(fmt::format("timeouts.{}", name)); };
  reloads = running != nullptr ? running->reloads + 1 : 0;
  workers = running != nullptr ? running->workers : count("workers");
  if (workers == 0) workers = usable_cpu_count();
  processes = get<std::string>("mode") == "processes";
  limits = {.connections = count("limits.connections"),
            .requests = count("limits.requests"),
            .pipeline = count("limits.pipeline"),
            .frame = count("limits.frame"),
            .input = count("limits.input"),
            .output = count("limits.output"),
            .headers = count("limits.headers"),
            .memory = count("limits.memory"),
            .latency = get<Duration>("limits.latency"),
            .handshakes = count("limits.handshakes")};
  if (limits.memory == 0)
    limits.memory =
        default_memory_limit(static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)));
  read_protocol_keys();
  tls = TlsSetup(schema, *this, running != nullptr ? &running->tls : nullptr, packed_files);
  const std::size_t affordable =
      limits.memory / (tls.serves_clients() ? memory_per_tls_connection : memory_per_connection);
  memory_limits_connections = affordable <= limits.connections;
  limits.connections = std::min(limits.connections, affordable);
  limits.handshakes =
      std::clamp<std::size_t>(limits.memory / workers / memory_per_handshake, 1, limits.handshakes);
  // What has used up half of its time in the queue would mostly be run in vain.
  timeouts = {.request = span("request"),
              .queue = std::min(span("queue"), span("request") / 2),
              .idle = span("idle"),
              .read = span("read"),
              .write = span("write"),
              .start = span("start"),
              .drain = span("drain"),
              .stop = span("stop"),
              .hang = span("hang"),
              .handshake = span("handshake"),
              .lame_duck = span("lame_duck")};
  diagnostics = {.stall = get<Duration>("diagnostics.stall"),
                 .slow = get<Duration>("diagnostics.slow"),
                 .sample = get<double>("diagnostics.sample")};
}

void Config::read_protocol_keys() {
  if (schema_.has_section("http2")) {
    http2 = {.enabled = get<bool>("http2.enabled"),
             .keepalive = get<Duration>("http2.keepalive"),
             .keepalive_timeout = get<Duration>("http2.keepalive_timeout"),
             .max_age = get<Duration>("http2.max_age"),
             .max_age_grace = get<Duration>("http2.max_age_grace")};
  }
  if (!schema_.has_section("grpc")) return;
  if (!http2.enabled)
    throw ConfigError("http2.enabled is false, but this program serves gRPC, which needs it");
  grpc = {.max_receive = static_cast<std::size_t>(get<std::int64_t>("grpc.max_receive")),
          .max_send = static_cast<std::size_t>(get<std::int64_t>("grpc.max_send")),
          .gzip = get<bool>("grpc.gzip"),
          .health = get<bool>("grpc.health"),
          .reflection = get<bool>("grpc.reflection"),
          .json = get<bool>("grpc.json")};
}

std::shared_ptr<const Config> Config::load(const Schema& schema, const Flags& flags, const Config* running) {
  auto config = std::make_shared<const Config>(
      schema, flags, flags.config_file.empty() ? "" : read_config_file(flags.config_file), running);
  for (const auto& check : schema.checks) check(*config);
  return config;
}

std::string Config::pack() const {
  std::string packed = pack_text(text);
  for (const auto& secret : secrets_) packed += pack_text(secret.second);
  return packed + tls.pack();
}

std::shared_ptr<const Config> Config::unpack(const Schema& schema, const Flags& flags,
                                             std::string_view packed, const Config& running) {
  std::string file_text = unpack_text(packed);
  return std::make_shared<const Config>(schema, flags, std::move(file_text), &running, packed);
}

std::string Config::show() const {
  std::string shown;
  for (std::size_t slot = 0; slot < values_.size(); ++slot) {
    const Key& key = schema_.keys()[slot];
    shown +=
        fmt::format("{} = {}\n", key.path, secrets_.contains(slot) ? R"("***")" : key.show(values_[slot]));
  }
  return shown;
}

std::shared_ptr<const Config> LiveConfig::get() const {
  const std::lock_guard lock(mutex_);
  return config_;
}

const Config* LiveConfig::peek() const {
  static thread_local std::shared_ptr<const Config> seen;  // While it is held, no other can have its address.
  if (seen.get() != latest_.load(std::memory_order_acquire)) seen = get();
  return seen.get();
}

void LiveConfig::set(std::shared_ptr<const Config> config) {
  const std::lock_guard lock(mutex_);
  config_.swap(config);
  latest_.store(config_.get(), std::memory_order_release);
}

}  // namespace mt::detail::frame
