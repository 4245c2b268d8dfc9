#include <sync_frame/internal/worker/blueprint.h>

namespace mt::detail::frame {

void Blueprint::add_server(Server server) {
  constexpr std::size_t longest_name = 64;
  if (server.listener.size() > longest_name)
    throw std::invalid_argument("a listener's name may have 64 letters");
  if (server.listener == admin_listener)
    throw std::invalid_argument("the listener \"admin\" is the frame's own");
  for (const Server& other : servers) {
    if (other.listener == server.listener && other.type == server.type) throw served_twice(server.listener);
  }
  schema.add_listener(server.listener);
  if (server.type == SOCK_STREAM)
    add_listener_tls_keys(schema, server.listener, server.protocol && server.protocol->is_http());
  servers.push_back(std::move(server));
}

HttpProtocol& Blueprint::http_of(const std::string& listener) {
  for (const Server& server : servers) {
    if (server.listener == listener && server.protocol && server.protocol->is_http())
      return static_cast<HttpProtocol&>(*server.protocol);
  }
  add_server({listener, SOCK_STREAM, std::make_unique<HttpProtocol>(Router({}, &middleware, listener))});
#ifdef MT_HAVE_HTTP2
  schema.add_http2_keys();
#endif
  return static_cast<HttpProtocol&>(*servers.back().protocol);
}

}  // namespace mt::detail::frame
