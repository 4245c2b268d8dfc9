#include <sync_frame/host/plugin.h>

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

namespace mt::detail::frame {

Plugin::Plugin(const std::string& path, std::string config, const std::string& name)
    : config_(std::move(config)),
      proxy_(SERVER_TYPE_PROXY, name.c_str()),
      worker_(SERVER_TYPE_WORKER, name.c_str()) {
  // A bare name would be looked for among the system's libraries.
  void* library = ::dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  if (library == nullptr)
    throw std::runtime_error(
        fmt::format("cannot load the plug-in {:?}: {}", path, ::dlerror()));  // NOLINT(concurrency-mt-unsafe)

  const auto find = [&]<class F>(F*& entry, const char* symbol, bool required) {
    entry = reinterpret_cast<F*>(::dlsym(library, symbol));
    if (entry == nullptr && required)
      throw std::runtime_error(fmt::format("the plug-in {:?} has no extern \"C\" {}", path, symbol));
  };
  int (*init)(void* config, void* base) = nullptr;
  find(init, "spp_handle_init", true);
  find(input_, "spp_handle_input", true);
  find(process_, "spp_handle_process", true);
  find(route_, "spp_handle_route", false);
  find(loop_, "spp_handle_loop", false);
  find(fini_, "spp_handle_fini", false);

  for (CServerBase* base : {&proxy_, &worker_}) {
    const int status = init(config_.data(), base);
    if (status == 0) continue;
    throw std::runtime_error(fmt::format("spp_handle_init of {:?} returned {} for the {} role", path, status,
                                         base == &proxy_ ? "proxy" : "worker"));
  }
}

int Plugin::process(unsigned flow, blob_type blob) {
  if (blob_type copy = blob; route_ != nullptr) route_(flow, &copy, &proxy_);
  return process_(flow, &blob, &worker_);
}

void Plugin::loop() {
  if (loop_ != nullptr) loop_(&worker_);
}

void Plugin::finish() {
  if (fini_ != nullptr) fini_(config_.data(), &worker_);
}

}  // namespace mt::detail::frame
