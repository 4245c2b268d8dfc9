#pragma once

// A server with the standard services, and three of the user's.

#include <grpc/health/v1/health.mt.h>
#include <lite.mt.h>
#include <probe.mt.h>
#include <store.mt.h>

#include "http_server/wire.h"
#include "servers/folder.h"

using mt::grpc::Code;
using probe::Note;
using NoteFunction = std::function<mt::Result<Note>(const Note&)>;

inline Note echo_note(const Note& note) { return note; }

struct Scripted : probe::ProbeService {
  explicit Scripted(NoteFunction function) : unary(std::move(function)) {}
  mt::Result<Note> Unary(const Note& note) const override { return unary(note); }

  NoteFunction unary;
};

struct Store : store::StoreService {
  mt::Result<store::Item> Put(const store::Item& item) const override { return item; }
};

struct Small : lite::SmallService {
  mt::Result<lite::Word> Echo(const lite::Word& word) const override { return word; }
};

inline Server shop(Flags flags = {}, const NoteFunction& unary = echo_note) {
  const auto describe = [=](mt::App& app) {
    app.serve_grpc(Scripted(unary));
    app.serve_grpc(Store());
    app.serve_grpc(Small());
    app.set_default("log.file", "/dev/null");
  };
  return Server(describe, std::move(flags));
}

template <class Client>
Client client_of(const Server& server) {
  return Client(server.address().to_string());
}
