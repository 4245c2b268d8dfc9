#pragma once

#include <micro_thread/net/tls_connector.h>
#include <sync_frame/internal/config/value.h>

#include <optional>

namespace mt::detail::frame {

class Config;

inline constexpr std::string_view admin_listener = "admin";

/// The TLS keys of one listener or backend.
struct TlsSection {
  enum class Kind : std::uint8_t { listener, backend };

  Kind kind;
  std::string name;
  std::string prefix;  ///< Of its keys' paths.
  bool is_http = false;
  bool has_client_in_code = false;
  std::function<std::string(const TlsConnector&)> find_flaw{};
};

/// Every key that a program knows: the frame's, its listeners' and its own settings. A key's place here is
/// its slot in a Config.
class Schema {
 public:
  Schema();

  /// Throws `std::invalid_argument` if its name is malformed, or its flag is taken. A program's own setting
  /// keeps its flag against a key that is newer than the first release, which gets `--frame.KEY` instead.
  std::size_t add(Key key);
  /// Adds the key of a listener's addresses, unless it is there.
  void add_listener(const std::string& name);
  /// Each adds its section, unless that is there.
  void add_http2_keys();
  void add_grpc_keys();
  [[nodiscard]] static std::string listener_path(std::string_view name);
  /// Throws `std::invalid_argument` for a wrong key or value.
  void set_default(std::string_view path, std::string_view text);
  void allow_only(std::string_view path, const std::string& choice);

  [[nodiscard]] const std::vector<Key>& keys() const noexcept { return keys_; }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view path) const noexcept;
  /// Whether `path` is a table that keys stand in.
  [[nodiscard]] bool has_section(std::string_view path) const noexcept;
  /// The key whose path or flag is most like `text`.
  [[nodiscard]] const Key& nearest(std::string_view text) const;
  /// The same for a flag, counting those that are no key.
  [[nodiscard]] std::string nearest_flag(std::string_view text) const;

  /// The variable of a key that `name` is nearly; empty if there is none. Other programs' may begin with MT_
  /// too.
  [[nodiscard]] std::string misspelt_variable(std::string_view name) const;

  /// Tests of several keys together. Each throws ConfigError.
  std::vector<std::function<void(const Config&)>> checks;
  std::vector<TlsSection> tls_sections;

 private:
  void settle_flag(Key& key);

  std::vector<Key> keys_;
};

}  // namespace mt::detail::frame
