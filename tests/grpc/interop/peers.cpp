#include "peers.h"

#include <micro_thread/tls/client.h>
#include <sys/socket.h>

#include <array>

namespace servers {
namespace {

Command python(std::string_view script, const Certificate& own) {
  return {GRPCIO_PYTHON,
          "-B",
          fmt::format("{}/{}", STOCK_DIR, script),
          DESCRIPTORS,
          shared<Certificates>().authority.file(),
          own.file(),
          own.key_file()};
}

const char* name_of(Security security) {
  return std::array{"plaintext", "tls", "mutual"}.at(static_cast<std::size_t>(security));
}

void await_start(ChildProcess& process, mt::FunctionRef<bool()> is_ready) {
  if (!eventually([&] { return !process.running() || is_ready(); }) || !process.running())
    throw std::runtime_error("it did not start: " + process.output());
}

}  // namespace

mt::grpc::ClientOptions Target::options() const {
  mt::grpc::ClientOptions options{
      .backend = {.addresses = {address.to_string()}, .connect_timeout = patience}};
  if (security == Security::plaintext) return options;
  const Certificates& files = shared<Certificates>();
  mt::tls::ClientOptions tls{.ca = files.authority.file()};
  if (security == Security::mutual) {
    tls.certificate = files.client.file();
    tls.key = files.client.key_file();
  }
  options.backend.tls = mt::tls::Client::create(tls).value();
  return options;
}

std::string Target::text() const { return fmt::format("{}={}", name_of(security), address); }

std::string Target::url(std::string_view path) const {
  return fmt::format("{}://{}{}", security == Security::plaintext ? "http" : "https", address, path);
}

Command tls_flags(const std::string& prefix) {
  const Certificate& own = shared<Certificates>().server;
  return {prefix + "certificate", own.file(), prefix + "key", own.key_file()};
}

OurServer::OurServer(Command flags) {
  for (const char* prefix : {"--tls.listeners.tls.", "--tls.listeners.mutual."})
    std::ranges::copy(tls_flags(prefix), std::back_inserter(flags));
  flags.insert(flags.end(), {"--tls.listeners.mutual.client-ca", shared<Certificates>().authority.file()});
  start(INTEROP_SERVER, flags);
}

Target OurServer::target(Security security) const {
  return {address(security == Security::plaintext ? "main" : name_of(security)), security};
}

GrpcProxy::GrpcProxy() {
  folder_.write("nginx.conf",
                fmt::format(R"(daemon off; master_process off; pid nginx.pid; events {{}}
      http {{
        access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
        scgi_temp_path .;
        server {{
          listen {} http2;
          location / {{ grpc_pass {}; }}
          location /grpc.testing.ReconnectService/Start {{ return 404; }}
          location /grpc.testing.ReconnectService/Stop {{ grpc_pass {}; }}
        }}
      }})",
                            port_.address(), shared<OurServer>().address(), dead_port_.address()));
  process_.emplace(
      Command{find_program("nginx").value(), "-e", "stderr", "-p", folder_ / "", "-c", "nginx.conf"});
  await_start(*process_, [&] { return mt::connect(port_.address()).has_value(); });
}

StockServer::StockServer() : process_(python("server.py", shared<Certificates>().server)) {
  await_start(process_, [&] { return process_.output().find("ready\n") != std::string::npos; });
}

mt::Endpoint StockServer::address(std::string_view listener) const {
  std::istringstream lines(process_.output());
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(fmt::format("{} ", listener)))
      return mt::Endpoint::parse(line.substr(listener.size() + 1)).value();
  }
  throw std::invalid_argument(fmt::format("the stock server has no listener {}", listener));
}

InteractiveProcess::InteractiveProcess(Command command) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::system_category(), "socketpair");
  const mt::UniqueFd far_end(ends[0]);
  input_.reset(ends[1]);
  process_.emplace(std::move(command), [&] { return ::dup2(far_end.get(), STDIN_FILENO) >= 0; });
}

bool InteractiveProcess::type(std::string_view text) const {
  return ::send(input_.get(), text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
}

StockClient::StockClient() : process_(python("client.py", shared<Certificates>().client)) {}

std::string StockClient::start(const Target& target, std::string_view test) {
  return step("start", target, test);
}

std::string StockClient::resume(const Target& target, std::string_view word) {
  return step("resume", target, word);
}

std::string StockClient::step(std::string_view verb, const Target& target, std::string_view word) {
  const std::size_t earlier = process_->output().size();
  if (!process_.type(fmt::format("{} {} {}\n", verb, target.text(), word)))
    return "it has ended: " + process_->output();
  std::string answer;
  const auto has = [&](std::string_view text) { return answer.find(text) != std::string::npos; };
  const auto is_over = [&] {
    answer = process_->output().substr(earlier);
    return has("=> ok\n") || has("=> failed\n") || !process_->running();
  };
  // Twice, so that its own timeouts come first, and say more.
  if (eventually(is_over) || eventually(is_over)) return has("=> ok\n") ? "ok" : "failed: " + answer;
  process_->kill();  // Or its late answer would be taken for the next step's.
  return "it does not answer: " + answer;
}

void need_grpcio() {
  if (!std::string_view(GRPCIO_PYTHON).ends_with("NOTFOUND")) return;
  const char* message = "no Python with grpcio and protobuf was found; tools/test gets them";
  if (std::getenv("MT_REQUIRE_SERVERS") != nullptr) FAIL() << message;
  GTEST_SKIP() << message;
}

std::string output_of(Command command) {
  command[0] = find_program(command[0]).value();
  ChildProcess peer(std::move(command), [] { return std::freopen("/dev/null", "r", stdin) != nullptr; });
  if (!eventually([&] { return !peer.running(); })) return "it does not end: " + peer.output();
  return peer.wait() == 0 ? peer.output() : fmt::format("exit {}: {}", peer.wait(), peer.output());
}

std::string curl(Command flags) {
  flags.insert(flags.begin(), {"curl", "--disable", "--silent", "--show-error", "--noproxy", "*", "--cacert",
                               shared<Certificates>().authority.file()});
  return output_of(std::move(flags));
}

}  // namespace servers
