#pragma once

// The programs at the other end. Use them in a micro-thread.

#include <micro_thread/grpc/channel.h>

#include "operations/deployment.h"
#include "server_process.h"
#include "tls/certificates.h"

namespace servers {

using namespace std::chrono_literals;

/// One for all the tests of this process, made at its first use.
template <class T>
T& shared() {
  static T one;
  return one;
}

struct Certificates {
  Certificate authority = Certificate::authority();
  Certificate server = authority.issue();
  Certificate client = authority.issue({.common_name = "billing"});
};

enum class Security : std::uint8_t { plaintext, tls, mutual };

/// Where a client connects, and how.
struct Target {
  /// For our client.
  [[nodiscard]] mt::grpc::ClientOptions options() const;
  /// For the stock client.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string url(std::string_view path) const;

  mt::Endpoint address;
  Security security = Security::plaintext;
};

/// The flags that give a listener of ours TLS.
[[nodiscard]] Command tls_flags(const std::string& prefix = "--tls.");

/// programs/interop_server.cpp.
struct OurServer : Deployment {
  explicit OurServer(Command flags = {});
  [[nodiscard]] Target target(Security security = Security::plaintext) const;
};

/// nginx, which passes calls to the shared OurServer. It answers ReconnectService's Start with 404, and its
/// Stop with 502.
class GrpcProxy {
 public:
  GrpcProxy();
  [[nodiscard]] Target target() const { return {port_.address()}; }

 private:
  Folder folder_;
  ReservedPort port_;
  ReservedPort dead_port_;
  std::optional<ChildProcess> process_;
};

/// stock/server.py.
class StockServer {
 public:
  StockServer();
  [[nodiscard]] mt::Endpoint address(std::string_view listener) const;

 private:
  ChildProcess process_;
};

/// A program whose standard input the test writes.
class InteractiveProcess {
 public:
  explicit InteractiveProcess(Command command);
  /// False if it has ended.
  [[nodiscard]] bool type(std::string_view text) const;
  void end_input() { input_.reset(); }
  ChildProcess* operator->() { return &*process_; }

 private:
  mt::UniqueFd input_;
  std::optional<ChildProcess> process_;
};

/// stock/client.py. Each step gives "ok", or what went wrong.
class StockClient {
 public:
  StockClient();
  /// Runs a test of cases.py or scenarios.py, to its end or until it waits for a word.
  [[nodiscard]] std::string start(const Target& target, std::string_view test);
  [[nodiscard]] std::string resume(const Target& target, std::string_view word);

 private:
  std::string step(std::string_view verb, const Target& target, std::string_view word);

  InteractiveProcess process_;
};

/// As `need_program`, for a Python that has grpcio.
void need_grpcio();

/// Runs a program of the machine's to its end, and gives its output. If it fails, its exit code comes first.
[[nodiscard]] std::string output_of(Command command);
/// The same for curl, which trusts the shared authority.
[[nodiscard]] std::string curl(Command flags);

}  // namespace servers
