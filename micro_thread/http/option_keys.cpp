#include <micro_thread/http/client.h>

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::http::ClientOptions& options) {
  using enum OptionKey::Kind;
  static constexpr std::array uses_of_http2{"when_offered", "prior_knowledge",
                                            "never"};  // In the enum's order.
  return {
      &options.backend,
      {{"url", &options.url, "The base URL; its host gives the replicas, unless addresses does", address_url},
       {"headers", &options.headers, R"(For every request, each as "Name: value")"},
       {"timeout", &options.timeout, "For each call; 0 is the caller's deadline, or else 30s"},
       {"max_response", &options.max_response, "For a whole body, after decompression", size},
       {"max_redirects", &options.max_redirects, "That one call follows; 0 returns them"},
       {"gzip", &options.gzip, "Asks for gzip, and decompresses it"},
       {"proxy", &options.proxy, R"(http://HOST:PORT or "none"; empty follows the environment)", url},
       {"idle_timeout", &options.idle_timeout, "Until an idle connection is closed"},
       {"max_idle", &options.max_idle, "Idle connections of one worker"},
       {"http2", reinterpret_cast<std::uint8_t*>(&options.http2), "When HTTP/2 is used", plain,
        uses_of_http2}}};
}
