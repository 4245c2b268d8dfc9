#pragma once

// The ways in which the soak calls, by protocol. Each object belongs to one scheduler. Each call makes a new
// request from the dice, and runs under the micro-thread's deadline.

#include <micro_thread/http/client.h>
#include <micro_thread/postgres/pool.h>
#include <micro_thread/redis/client.h>
#include <micro_thread/tls/client.h>
#include <relay.mt.h>

#include <random>

#include "protocol.h"

namespace soak {

using Dice = std::mt19937_64;

/// The servers of one tier, by the addresses of their main listeners.
struct Tier {
  /// The call policy for one of their listeners.
  [[nodiscard]] mt::BackendOptions options(Listener listener) const;

  std::vector<mt::Endpoint> peers;
  mt::tls::Client tls;
};

class FrameCalls {
 public:
  explicit FrameCalls(const Tier& tier);

  /// On a shared connection, with or without TLS.
  [[nodiscard]] Checked multiplexed(Dice& dice) const;
  /// By a datagram, or on a connection of its own.
  [[nodiscard]] Checked alone(Dice& dice) const;

 private:
  Tier tier_;
  std::array<mt::Backend, 2> streams_;
  mt::Backend datagrams_;
};

class WebCalls {
 public:
  explicit WebCalls(const Tier& tier);

  [[nodiscard]] Checked http(Dice& dice) const;
  [[nodiscard]] Checked grpc(Dice& dice) const;
  [[nodiscard]] Checked grpc_stream(Dice& dice) const;

 private:
  std::array<mt::http::Client, 4> http_;
  std::array<RelayClient, 2> grpc_;
};

class StoreCalls {
 public:
  [[nodiscard]] Checked redis(Dice& dice) const;
  [[nodiscard]] Checked postgres(Dice& dice) const;

 private:
  mt::redis::Client redis_{{.url = "redis://127.0.0.1:9020",
                            .idle_timeout = idle_time,
                            .backend = {.connect_timeout = connect_time}}};
  mt::postgres::Pool postgres_{{.url = "postgresql://soak@127.0.0.1:9021/postgres?gssencmode=disable",
                                .max_connections = 4,
                                .idle_timeout = idle_time,
                                .backend = {.connect_timeout = connect_time}}};
};

}  // namespace soak
