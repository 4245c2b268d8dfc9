#pragma once

#include <sync_frame/sync_frame.h>

#include <filesystem>
#include <fstream>

#include "backend/peer.h"

/// A config file in a new folder, which also takes the log.
class ConfigFile {
 public:
  explicit ConfigFile(std::string_view text) {
    if (::mkdtemp(folder_.data()) == nullptr) throw std::system_error(errno, std::system_category());
    write(text);
  }
  ConfigFile(const ConfigFile&) = delete;
  ConfigFile& operator=(const ConfigFile&) = delete;
  ~ConfigFile() { std::filesystem::remove_all(folder_); }

  void write(std::string_view text) const { std::ofstream(path("config.toml")) << text; }
  [[nodiscard]] std::string path(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "mt-hop-XXXXXX";
};

/// An App with one worker on a free port, whose own timeouts are too long to end any request.
class Hop : public ConfigFile, public mt::App {
 public:
  explicit Hop(std::string_view config = "")
      : ConfigFile(config), App({"--config", path("config.toml"), "--workers", "1"}) {
    set_default("pin", "false");
    set_default("log.file", path("log"));
    for (const char* key : {"timeouts.request", "timeouts.queue"}) set_default(key, "100s");
  }

  void launch(const mt::Codec& codec, mt::Handler handler) {
    serve(codec, std::move(handler));
    set_default("listen", "127.0.0.1:0");
    start();
  }

  [[nodiscard]] mt::Backend client(const mt::Codec& codec) const {
    return {codec, {.addresses = {address().to_string()}}};
  }
  [[nodiscard]] mt::WorkerStats worker() const { return stats().at(0); }
};

/// Its listener answers "busy" for a request that is shed or fails, which its client rejects.
inline mt::Codec refusing(mt::Codec codec) {
  codec.refusal = [](std::string_view /*request*/, const mt::Error& /*why*/) {
    return mt::Buffer(text::frame("busy"));
  };
  return picky(std::move(codec));
}

inline std::string echo_body(mt::Request& request) { return text::frame(text::body(request.bytes())); }

inline std::string section_for(const mt::Endpoint& address) {
  return fmt::format("[backends.next]\naddresses = [\"{}\"]\n", address.to_string());
}
