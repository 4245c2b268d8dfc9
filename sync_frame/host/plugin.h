#pragma once

#include <sync_frame/spp/sppincl.h>

namespace mt::detail::frame {

/// A loaded plug-in that has been through `spp_handle_init`. It stays loaded, as its micro-threads and
/// threads may outlive this.
class Plugin {
 public:
  /// Throws `std::runtime_error`, naming the file or the entry that is at fault.
  Plugin(const std::string& path, std::string config, const std::string& name);

  [[nodiscard]] int input(unsigned flow, blob_type blob) { return input_(flow, &blob, &proxy_); }
  /// Routes it first. There is one group, which takes all.
  [[nodiscard]] int process(unsigned flow, blob_type blob);
  void loop();
  void finish();

 private:
  using Entry = int(unsigned flow, void* blob, void* base);

  std::string config_;
  CServerBase proxy_;
  CServerBase worker_;
  Entry* input_;
  Entry* route_;
  Entry* process_;
  void (*loop_)(void* base);
  void (*fini_)(void* config, void* base);
};

}  // namespace mt::detail::frame
