#include "redis_server.h"

#include <micro_thread/client/tcp.h>

#include <algorithm>

#include "eventually.h"
#include "resp.h"

namespace servers {
namespace {

void await_redis(const char* what, mt::FunctionRef<bool()> holds) {
  if (!eventually([&] { return holds() || !mt::sleep(std::chrono::milliseconds(20)); }) || !holds())
    throw std::runtime_error(fmt::format("Redis did not come to {}", what));
}

}  // namespace

RedisServer::RedisServer(Command flags) : flags_(std::move(flags)) { start(); }

void RedisServer::start() {
  Command command{find_program("redis-server").value(),
                  "--bind",
                  "127.0.0.1",
                  "--port",
                  port(),
                  "--save",
                  "",
                  "--dir",
                  folder_ / "",
                  "--repl-diskless-sync-delay",
                  "0",
                  "--enable-debug-command",
                  "yes"};
  command.insert(command.end(), flags_.begin(), flags_.end());
  process_.emplace(std::move(command));
  const auto is_ready = [&] {
    return process_->output().find("eady to accept connections") != std::string::npos;
  };
  if (!eventually([&] { return !process_->running() || is_ready(); }) || !process_->running())
    throw std::runtime_error("Redis did not start. It wrote:\n" + process_->output());
}

std::string RedisServer::ask(std::initializer_list<std::string_view> words) const {
  return std::string(
      mt::tcp_sendrcv(address(), resp::command(words), resp::framing(), patience, {.pooled = false})
          .value()
          .view());
}

long RedisServer::info(std::string_view name) const {
  const std::string all = ask({"INFO", "everything"});
  const std::size_t line = all.find(fmt::format("\n{}:", name));
  return line != std::string::npos
             ? std::stol(all.substr(all.find_first_of("0123456789", line + name.size())))
             : 0;
}

RedisCluster::RedisCluster() {
  const auto bus_port = [&](std::size_t node) {
    return std::to_string(bus_ports_.at(node).address().port());
  };
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    nodes_[node].emplace(Command{"--cluster-enabled", "yes", "--cluster-port", bus_port(node),
                                 "--cluster-node-timeout", "1500", "--cluster-replica-validity-factor", "0",
                                 "--repl-ping-replica-period", "1", "--hz", "50"});
    nodes_[node]->ask({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(node + 1)});
  }
  nodes_[0]->ask({"CLUSTER", "ADDSLOTSRANGE", "0", "4999"});
  nodes_[1]->ask({"CLUSTER", "ADDSLOTSRANGE", "5000", "9999"});
  nodes_[2]->ask({"CLUSTER", "ADDSLOTSRANGE", "10000", "16383"});
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (std::size_t other = 0; other < node; ++other)
      nodes_[node]->ask({"CLUSTER", "MEET", "127.0.0.1", nodes_[other]->port(), bus_port(other)});
  }
  for (std::size_t master = 0; master < 3; ++master)
    await_redis("replicate",
                [&] { return nodes_[master + 3]->ask({"CLUSTER", "REPLICATE", id(master)}) == "+OK\r\n"; });
  for (std::size_t replica = 3; replica < nodes_.size(); ++replica) await_replica(replica);
  for (const auto& node : nodes_)
    await_redis("serve",
                [&] { return node->ask({"CLUSTER", "INFO"}).find("cluster_state:ok") != std::string::npos; });
}

std::string RedisCluster::id(std::size_t node) const {
  return std::string(resp::bulk_string(nodes_.at(node)->ask({"CLUSTER", "MYID"})).value());
}

bool RedisCluster::is_master(std::size_t node) const {
  return nodes_.at(node)->ask({"INFO", "replication"}).find("role:master") != std::string::npos;
}

void RedisCluster::await_replica(std::size_t node) const {
  await_redis("have a replica in step", [&] {
    return nodes_.at(node)->ask({"INFO", "replication"}).find("master_link_status:up") != std::string::npos;
  });
  const std::string own_id = id(node);
  for (const auto& other : nodes_) {
    await_redis("know of a replica", [&] {
      const std::string all = other->ask({"CLUSTER", "NODES"});
      const std::size_t line = all.find(own_id + " 127.0.0.1:");
      return line != std::string::npos &&
             all.substr(line, all.find('\n', line) - line).find("slave ") != std::string::npos;
    });
  }
}

}  // namespace servers
