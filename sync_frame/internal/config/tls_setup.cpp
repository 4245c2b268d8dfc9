#include <sync_frame/internal/config/tls_setup.h>

#include <micro_thread/tls/detail/client_context.h>
#include <sync_frame/internal/config/config.h>
#include <sync_frame/internal/config/packing.h>

namespace mt::detail::frame {
namespace {

// They must fit in one frame to a worker process.
constexpr std::size_t most_in_tls_files = std::size_t{8} << 20U;

tls::ClientOptions client_options(const TlsSection& section, const Config& config) {
  const auto text = [&](const char* name) { return config.get<std::string>(section.prefix + name); };
  return {.ca = text("ca"),
          .certificate = text("certificate"),
          .key = text("key"),
          .server_name = text("server_name"),
          .insecure_skip_verify = config.get<bool>(section.prefix + "insecure_skip_verify")};
}

bool needs_loading(const TlsSection& section, const Config& config) {
  const auto is_set = [&](const char* name) {
    return !config.get<std::string>(section.prefix + name).empty();
  };
  if (section.kind == TlsSection::Kind::listener) {
    if (!is_set("certificate") && (is_set("key") || is_set("client_ca"))) {
      throw ConfigError(
          fmt::format("{0}{1} needs {0}certificate", section.prefix, is_set("key") ? "key" : "client_ca"));
    }
    return is_set("certificate");
  }
  return config.get<bool>(section.prefix + "enabled") &&
         (!section.has_client_in_code || is_set("ca") || is_set("certificate") || is_set("key") ||
          is_set("server_name") || client_options(section, config).insecure_skip_verify);
}

#ifdef MT_HAVE_TLS

struct LoadedConnector : TlsConnector {
  explicit LoadedConnector(std::shared_ptr<const TlsClientContext> context) noexcept
      : TlsConnector(std::move(context)) {}
};

template <class T>
T or_config_error(const TlsSection& section, Result<T> result) {
  if (result) return std::move(*result);
  throw ConfigError(
      fmt::format("[{}] {}", section.prefix.substr(0, section.prefix.size() - 1), result.error()));
}

TlsFiles unpack_files(std::string_view& packed) {
  TlsFiles files;
  for (TlsFiles::File* file : {&files.certificate, &files.key, &files.ca}) {
    file->path = unpack_text(packed);
    file->text = unpack_text(packed);
  }
  return files;
}

#endif

}  // namespace

TlsSetup::TlsSetup(const Schema& schema, const Config& config, const TlsSetup* running,
                   std::optional<std::string_view> packed) {
#ifdef MT_HAVE_TLS
  // Even with no TLS yet, so that worker processes share them if a reload turns it on.
  ticket_keys_ = running != nullptr ? running->ticket_keys_ : new_ticket_keys();
#endif
  for (const TlsSection& section : schema.tls_sections) {
    if (needs_loading(section, config)) load(section, config, running, packed);
  }
  if (pack().size() > most_in_tls_files) throw ConfigError("the TLS files may have at most 8 MiB in all");
}

#ifdef MT_HAVE_TLS

void TlsSetup::load(const TlsSection& section, const Config& config, const TlsSetup* running,
                    std::optional<std::string_view>& packed) {
  const bool is_listener = section.kind == TlsSection::Kind::listener;
  const auto path = [&](const char* name) { return config.get<std::string>(section.prefix + name); };
  Entry entry{&section,
              packed ? unpack_files(*packed)
                     : or_config_error(section, TlsFiles::read(path("certificate"), path("key"),
                                                               path(is_listener ? "client_ca" : "ca")))};
  if (is_listener) {
    std::vector<std::string> alpn;
    if (section.is_http) alpn = {"http/1.1", "http/1.0"};
    if (section.is_http && config.http2.enabled && section.name != admin_listener)
      alpn.insert(alpn.begin(), "h2");
    entry.server = or_config_error(section, TlsServerContext::create(entry.files, alpn, ticket_keys_));
  } else {
    entry.client = LoadedConnector(
        or_config_error(section, new_tls_client(client_options(section, config), entry.files)));
    // One that has not changed keeps its sessions.
    if (running != nullptr && running->client(section.name) == entry.client)
      entry.client = running->client(section.name);
    if (const std::string flaw = section.find_flaw(entry.client); !flaw.empty())
      throw ConfigError(fmt::format("{}enabled cannot be true: {}", section.prefix, flaw));
  }
  entry.expiry = entry.files.expiry();
  entries_.push_back(std::move(entry));
}

void TlsSetup::forget_old_ticket_keys() const noexcept {
  if (!entries_.empty()) detail::forget_old_ticket_keys(*ticket_keys_);
}

#else

void TlsSetup::load(const TlsSection& section, const Config& /*config*/, const TlsSetup* /*running*/,
                    std::optional<std::string_view>& /*packed*/) {
  throw ConfigError(fmt::format(
      "{}{} asks for TLS, but this build has none: build the library with OpenSSL 3 and -DMT_BUILD_TLS=ON",
      section.prefix, section.kind == TlsSection::Kind::listener ? "certificate" : "enabled"));
}

void TlsSetup::forget_old_ticket_keys() const noexcept {}

#endif

const TlsSetup::Entry* TlsSetup::find(TlsSection::Kind kind, std::string_view name) const noexcept {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.section->kind == kind && entry.section->name == name;
  });
  return found != entries_.end() ? &*found : nullptr;
}

std::shared_ptr<const TlsServerContext> TlsSetup::server(std::string_view listener) const noexcept {
  const Entry* entry = find(TlsSection::Kind::listener, listener);
  return entry != nullptr ? entry->server : nullptr;
}

bool TlsSetup::requires_client_certificates(std::string_view listener) const noexcept {
  const Entry* entry = find(TlsSection::Kind::listener, listener);
  return entry != nullptr && !entry->files.ca.path.empty();
}

TlsConnector TlsSetup::client(std::string_view backend) const noexcept {
  const Entry* entry = find(TlsSection::Kind::backend, backend);
  return entry != nullptr ? entry->client : TlsConnector();
}

bool TlsSetup::serves_clients() const noexcept {
  return std::ranges::any_of(
      entries_, [](const Entry& entry) { return entry.server && entry.section->name != admin_listener; });
}

std::string TlsSetup::pack() const {
  std::string packed;
  for (const Entry& entry : entries_) {
    for (const TlsFiles::File* file : {&entry.files.certificate, &entry.files.key, &entry.files.ca})
      packed += pack_text(file->path) + pack_text(file->text);
  }
  return packed;
}

}  // namespace mt::detail::frame
