#pragma once

// A service whose methods a test gives as functions, and calls to it in raw frames.

#include <micro_thread/grpc/detail/headers.h>
#include <probe.mt.h>

#include "http2/client.h"

using mt::grpc::Code;
using probe::Note;
using Notes = mt::grpc::Reader<Note>;
using Out = mt::grpc::Writer<Note>;

inline Note note(std::string_view text, std::size_t padding = 0) {
  Note made;
  made.set_text(std::string(text));
  made.set_data(std::string(padding, 'x'));
  return made;
}

inline std::string framed(const Note& message) { return h2::framed(message.SerializeAsString()); }

/// By default each method echoes.
struct Handlers {
  std::function<mt::Result<Note>(const Note&)> unary = [](const Note& request) { return request; };
  std::function<mt::Result<void>(const Note&, Out&)> download = [](const Note& request, Out& out) {
    return out.write(request);
  };
  std::function<mt::Result<Note>(Notes&)> upload = [](Notes& in) {
    std::string all;
    while (const mt::Result<Note> next = in.read()) all += next->text();
    return note(all);
  };
  std::function<mt::Result<void>(Notes&, Out&)> chat = [](Notes& in, Out& out) {
    while (const mt::Result<Note> next = in.read()) out.write(*next).value();
    return in.status();
  };
};

struct Probe : probe::ProbeService {
  explicit Probe(Handlers its_handlers = {}) : handlers(std::move(its_handlers)) {}
  mt::Result<Note> Unary(const Note& request) const override { return handlers.unary(request); }
  mt::Result<void> Download(const Note& request, Out& out) const override {
    return handlers.download(request, out);
  }
  mt::Result<Note> Upload(Notes& in) const override { return handlers.upload(in); }
  mt::Result<void> Chat(Notes& in, Out& out) const override { return handlers.chat(in, out); }

  Handlers handlers;
};

inline Server serve_probe(const Handlers& handlers = {}, Flags flags = {},
                          const mt::grpc::ServerOptions& options = {}) {
  return h2::serve([=](mt::App& app) { app.serve_grpc(Probe(handlers), options); }, std::move(flags));
}

class Caller : public h2::Client {
 public:
  using Client::Client;
  explicit Caller(const Server& server) : Client(server.address()) {}

  std::uint32_t begin(const std::string& method, mt::HttpFields metadata = {}) {
    metadata.insert(metadata.begin(), {{"content-type", "application/grpc"}, {"te", "trailers"}});
    return open(h2::head_of("POST", method.starts_with('/') ? method : "/probe.Probe/" + method, metadata));
  }
  const h2::Reply& call(const std::string& method, std::string_view body,
                        const mt::HttpFields& metadata = {}) {
    const std::uint32_t id = begin(method, metadata);
    upload(id, body, h2::end_stream);
    return await(id);
  }
};

/// Such as "NOT_FOUND: no such item".
inline std::string status_of(const h2::Reply& reply) {
  if (reply.field("grpc-status") == "none") return "no status";
  const std::string message = reply.field("grpc-message");
  return std::string(to_string(mt::detail::grpc::parse_code(reply.field("grpc-status")))) +
         (message == "none" ? "" : ": " + mt::detail::grpc::decode_message_text(message));
}

inline double calls_of(const Server& server, const std::string& method, const std::string& code) {
  return metric_of(server, fmt::format(R"(mt_grpc_server_calls_total{{code="{}",listener="main",method="{}")",
                                       code, method.starts_with('/') ? method : "/probe.Probe/" + method));
}
