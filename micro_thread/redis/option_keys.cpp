#include <micro_thread/redis/client_options.h>

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::redis::ClientOptions& options) {
  using enum OptionKey::Kind;
  return {&options.backend,
          {{"url", &options.url, "redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS",
            address_url},
           {"user", &options.user, "Replaces the URL's"},
           {"password", &options.password, "Replaces the URL's", secret},
           {"database", &options.database, "Replaces the URL's, unless it is 0"},
           {"cluster", &options.cluster, "The addresses are some nodes of a Redis Cluster"},
           {"timeout", &options.timeout, "For each call; 0 is the caller's deadline, or else 30s"},
           {"max_response", &options.max_response, "The memory of one reply, once it is parsed", size},
           {"max_dedicated", &options.max_dedicated,
            "Connections to one server that block or watch; as many subscribe"},
           {"idle_timeout", &options.idle_timeout, "Until such a connection is closed when idle"}}};
}
