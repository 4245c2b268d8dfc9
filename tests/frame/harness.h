#pragma once

// An App inside the test's process, and clients for it.

#include <sync_frame/sync_frame.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/peers.h"

using testing::ContainsRegex;
using testing::EndsWith;
using testing::Not;
using testing::StartsWith;

using Flags = std::vector<std::string>;

/// A new folder, removed with all that it holds.
class Folder {
 public:
  Folder() {
    if (::mkdtemp(root_.data()) == nullptr) throw std::system_error(errno, std::system_category());
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(root_); }

  [[nodiscard]] std::string path(std::string_view name) const { return fmt::format("{}/{}", root_, name); }
  void write(std::string_view name, std::string_view text) const { std::ofstream(path(name)) << text; }
  [[nodiscard]] std::string read(std::string_view name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }

 private:
  std::string root_ = std::filesystem::temp_directory_path() / "mt-frame-XXXXXX";
};

/// One worker, a log of its own, and timeouts that only a test's flags make short. Declare what its handlers
/// borrow before it.
class TestApp : public Folder, public mt::App {
 public:
  explicit TestApp(Flags flags = {}) : App(std::move(flags)) {
    set_default("workers", "1");
    set_default("pin", "false");
    set_default("log.file", path("log"));
    for (const char* key : {"timeouts.request", "timeouts.queue", "timeouts.drain"}) set_default(key, "60s");
  }

  /// Starts it, on a free port unless the flags or the file give an address.
  void launch() {
    set_default("listen", "127.0.0.1:0");
    start();
  }
  void launch(mt::Handler handler, mt::FramedOptions options = {}) {
    serve_tcp(mt::framing::line(), std::move(handler), std::move(options));
    launch();
  }

  [[nodiscard]] std::string log() const { return read("log"); }
  [[nodiscard]] bool logs(std::string_view text) const {
    return eventually([&] { return log().find(text) != std::string::npos; });
  }

  /// A counter's sum over the workers.
  template <class T>
  [[nodiscard]] T total(T mt::WorkerStats::* counter) const {
    T sum = 0;
    for (const mt::WorkerStats& worker : stats()) sum += worker.*counter;
    return sum;
  }
  template <class T>
  [[nodiscard]] bool reaches(T mt::WorkerStats::* counter, std::type_identity_t<T> value) const {
    return eventually([&] { return total(counter) == value; });
  }

 private:
  using App::start;  // Use `launch`: tests run side by side, and cannot share the default port.
};

using Stats = mt::WorkerStats;

/// Serves lines. "wait N" waits for gate N, and a few other words misbehave; the rest is echoed.
struct Script {
  static constexpr std::size_t big = std::size_t{256} * 1024;

  mt::Result<std::string> run(mt::Request& request) {
    ++started;
    const std::string_view body = request.body();
    if (body.starts_with("wait ")) {
      const mt::Result<void> opened = gates.at(static_cast<std::size_t>(body.at(5) - '0')).wait();
      if (!opened) return opened.error();
    }
    ++passed;
    if (body.ends_with("throw")) throw std::runtime_error("on purpose");
    if (body.ends_with("fail")) return mt::Error(Errc::not_found, "look it up");
    if (body == "never") return "";
    if (body == "big") return std::string(big - 1, 'x') + '\n';
    if (body.ends_with("close")) request.close_connection();
    return std::string(request.bytes());
  }
  [[nodiscard]] mt::Handler handler() {
    return [this](mt::Request& request) { return run(request); };
  }
  [[nodiscard]] bool has_passed(int count) const {
    return eventually([&] { return passed == count; });
  }
  [[nodiscard]] bool has_started(int count) const {
    return eventually([&] { return started == count; });
  }

  std::array<mt::Event, 2> gates;
  std::atomic<int> started{0};
  std::atomic<int> passed{0};
};

inline std::string_view echo_request(mt::Request& request) { return request.bytes(); }

inline mt::Buffer say_refused(const mt::Request& request, const mt::Error& /*why*/) {
  return mt::Buffer(fmt::format("refused {}\n", request.body()));
}

class Client {
 public:
  explicit Client(const mt::Endpoint& address) : stream(mt::connect(address, 10s).value()) {}
  explicit Client(const mt::App& app) : Client(app.address()) {}

  void send(std::string_view bytes) { EXPECT_OK(stream.write_all(bytes, 10s)); }

  /// The next line without its end, or why there is none.
  [[nodiscard]] std::string line() {
    const mt::Result<std::string_view> frame = reader_.next(10s);
    return frame ? std::string(frame->substr(0, frame->size() - 1)) : frame.error().message();
  }
  [[nodiscard]] std::string ask(std::string_view question) {
    send(fmt::format("{}\n", question));
    return line();
  }

  /// All up to the server's orderly end; after any other end, the error follows. Then it closes.
  [[nodiscard]] std::string rest() {
    std::string text;
    mt::Result<std::string_view> frame = reader_.next(10s);
    for (; frame; frame = reader_.next(10s)) text += *frame;
    text += reader_.pending();
    stream.close();
    return frame.error() == Errc::end_of_stream ? text : text + frame.error().message();
  }
  /// Sends `bytes`, half-closes, and gives the rest.
  [[nodiscard]] std::string finish(std::string_view bytes = {}) {
    (void)stream.write_all(bytes, 10s);
    (void)stream.shutdown_write();
    return rest();
  }

  mt::Stream stream;

 private:
  mt::FrameReader reader_{stream, mt::framing::line()};
};

class DatagramClient {
 public:
  explicit DatagramClient(const mt::Endpoint& server, const mt::Endpoint& own = any_port())
      : server_(server), socket_(mt::bind_datagram(own).value()) {}

  void send(std::string_view bytes) { EXPECT_OK(socket_.send_to(server_, bytes, 10s)); }
  [[nodiscard]] std::string next() {
    std::array<char, 2048> bytes{};
    const mt::Result<mt::Datagram> datagram = socket_.receive(bytes, 10s);
    return datagram ? std::string(bytes.data(), datagram->size) : datagram.error().message();
  }
  [[nodiscard]] std::string ask(std::string_view bytes) {
    send(bytes);
    return next();
  }

 private:
  mt::Endpoint server_;
  mt::DatagramSocket socket_;
};

inline std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int count = 0; count < times; ++count) all += text;
  return all;
}

/// What `call` throws, or "nothing".
inline std::string thrown_by(mt::FunctionRef<void()> call) {
  try {
    call();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing";
}
