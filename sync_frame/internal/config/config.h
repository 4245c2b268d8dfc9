#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <sync_frame/internal/config/flags.h>
#include <sync_frame/internal/config/tls_setup.h>

#include <atomic>
#include <mutex>

namespace mt::detail::frame {

/// The value of every key at one time. It never changes: a reload makes another.
class Config {
 public:
  /// An idle connection takes about half of this, outside the budget. So `limits.memory` caps their number.
  static constexpr std::size_t memory_per_connection = 2048;
  static constexpr std::size_t memory_per_tls_connection = std::size_t{32} * 1024;
  /// The most that a client can make OpenSSL hold in a handshake. That caps their number too.
  static constexpr std::size_t memory_per_handshake = std::size_t{256} * 1024;

  /// Flags and secrets' files over `file_text` over the defaults. Keys that a reload cannot change are taken
  /// from `running`, if there is one. Throws ConfigError.
  Config(const Schema& schema, const Flags& flags, std::string file_text, const Config* running = nullptr,
         std::optional<std::string_view> packed_files = std::nullopt);

  /// The same, with the file that the flags name.
  [[nodiscard]] static std::shared_ptr<const Config> load(const Schema& schema, const Flags& flags,
                                                          const Config* running = nullptr);

  /// All that was read from files, private keys too, so that a worker process can `unpack` the same config.
  [[nodiscard]] std::string pack() const;
  [[nodiscard]] static std::shared_ptr<const Config> unpack(const Schema& schema, const Flags& flags,
                                                            std::string_view packed, const Config& running);

  [[nodiscard]] const SettingValue& at(std::size_t slot) const { return values_[slot]; }
  [[nodiscard]] const SettingValue& at(std::string_view path) const { return at(schema_.find(path).value()); }
  template <class T>
  [[nodiscard]] const T& get(std::string_view path) const {
    return std::get<T>(at(path));
  }
  /// A config file that sets every key.
  [[nodiscard]] std::string show() const;

  std::string text;
  /// Keys that the file changed, but that kept their running values.
  std::vector<std::string> held_back;

  std::uint64_t reloads = 0;  ///< That led up to it, in this process.
  std::size_t workers = 0;
  bool processes = false;
  struct {
    std::size_t connections, requests, pipeline, frame, input, output, headers, memory;
    Duration latency;
    std::size_t handshakes;
  } limits{};
  struct {
    Duration request, queue, idle, read, write, start, drain, stop, hang, handshake, lame_duck;
  } timeouts{};
  struct {
    Duration stall, slow;
    double sample;
  } diagnostics{};
  struct {
    bool enabled;
    Duration keepalive, keepalive_timeout, max_age, max_age_grace;
  } http2{};
  struct {
    std::size_t max_receive, max_send;
    bool gzip, health, reflection, json;
  } grpc{};
  bool memory_limits_connections = false;  ///< Whether `limits.connections` was lowered for that.
  TlsSetup tls;

 private:
  void read_values(const Flags& flags);
  void read_protocol_keys();

  const Schema& schema_;
  std::vector<SettingValue> values_;
  std::map<std::size_t, std::string> secrets_;  // The texts of files, by slot.
};

/// The config in force in this process. Thread-safe.
class LiveConfig {
 public:
  /// Null until one is set.
  [[nodiscard]] std::shared_ptr<const Config> get() const;
  /// The same without a lock, valid until the calling thread next asks.
  [[nodiscard]] const Config* peek() const;
  void set(std::shared_ptr<const Config> config);

 private:
  mutable ThreadMutex mutex_;
  std::shared_ptr<const Config> config_;
  std::atomic<const Config*> latest_{nullptr};
};

}  // namespace mt::detail::frame
