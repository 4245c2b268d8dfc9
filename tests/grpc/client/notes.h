#pragma once

// Our own server, for the client's tests.

#include <sync_frame/sync_frame.h>
#include <sync_frame/testing.h>

#include "peer.h"

/// It echoes. A request's `number` is the milliseconds that a unary call takes, or how often to send it back.
struct Notes : probe::ProbeService {
  mt::Result<Note> Unary(const Note& request) const override {
    if (request.number() != 0) mt::sleep(request.number() * 1ms).value();
    return request;
  }
  /// Answers with what it knows of the call.
  mt::Result<Note> Safe(const Note& request) const override {
    grpc::ServerCall& call = grpc::this_call();
    if (request.text() == "tls") return note(call.tls()->alpn + ' ' + call.tls()->common_name);
    if (request.text() != "fail")
      return note(std::string(call.metadata().get(request.text()).value_or("none")));
    call.add_header("first-bin", std::string("\0\1", 2));
    call.add_trailer("last", "2");
    call.add_detail(note("detail"));
    return grpc::error(Code::out_of_range, "100% \u2603");
  }
  mt::Result<void> Download(const Note& request, grpc::Writer<Note>& out) const override {
    for (std::int64_t left = request.number(); left != 0; --left) out.write(request).value();
    return {};
  }
  mt::Result<Note> Upload(grpc::Reader<Note>& in) const override {
    std::size_t bytes = 0;
    while (const auto one = in.read()) bytes += one->text().size();
    return note(std::to_string(bytes));
  }
  mt::Result<void> Chat(grpc::Reader<Note>& in, grpc::Writer<Note>& out) const override {
    while (const auto one = in.read()) out.write(*one).value();
    return in.status();
  }
};

inline void serve_notes(mt::App& app) { app.serve_grpc(Notes()); }

inline Note note(std::string text, std::int64_t number) {
  Note made = note(std::move(text));
  made.set_number(number);
  return made;
}

inline ProbeClient client_of(const mt::Endpoint& address, grpc::ClientOptions options = {}) {
  options.backend.addresses.push_back(address.to_string());
  return ProbeClient{std::move(options)};
}
