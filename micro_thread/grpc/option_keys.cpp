#include <micro_thread/grpc/channel.h>

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::grpc::ClientOptions& options) {
  using enum OptionKey::Kind;
  OptionKey::Pairs& metadata = options.metadata;
  return {&options.backend,
          {{"authority", &options.authority, "The :authority to send; empty means each replica's name"},
           {"metadata", &metadata, R"(For every call, each as "name: value")"},
           {"timeout", &options.timeout, "For each unary call; 0 is the caller's deadline, or else 30s"},
           {"max_receive", &options.max_receive, "For one message, after decompression", size},
           {"max_send", &options.max_send, "For one message", size},
           {"gzip", &options.gzip, "Sends messages with gzip"},
           {"keepalive", &options.keepalive, "A connection with calls is pinged after this much silence"},
           {"keepalive_timeout", &options.keepalive_timeout, "For the answer to a ping"}}};
}
