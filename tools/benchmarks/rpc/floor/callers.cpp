#include <common/measure.h>
#include <rpc/floor/client.h>
#include <rpc/floor/roles.h>

namespace bench {
namespace {

/// Runs the connection until `open` is zero.
void drive(Connection& connection, Epoll& epoll, const std::size_t& open) {
  while (open != 0) {
    require(connection.flush(), "the connection broke");
    require(!epoll.wait(static_cast<int>(call_timeout.count())).empty(), "the backend is silent");
    require(connection.receive(), "the connection broke");
  }
}

class UnaryCallers final : Client {
 public:
  UnaryCallers(const Work& work, Epoll& epoll)
      : Client(work.port, epoll), epoll_(epoll), names_(work.width) {}

  void run(std::size_t iterations) {
    unsent_ = open_ = names_.size() * iterations;
    for (std::size_t caller = 0; caller < names_.size(); ++caller) call(caller);
    drive(*this, epoll_, open_);
  }

 private:
  void call(std::size_t caller) {
    --unsent_;
    set_unique_name(names_[caller]);
    say_hello(names_[caller], caller);
  }

  void on_success(Stream& stream) override {
    check_greeting(greeting_of(stream), names_[stream.tag]);
    --open_;
    if (unsent_ != 0) call(stream.tag);
  }

  Epoll& epoll_;
  std::vector<std::string> names_;
  std::size_t unsent_ = 0;
  std::size_t open_ = 0;
};

class Streamers final : Client {
 public:
  Streamers(const Work& work, Epoll& epoll) : Client(work.port, epoll), epoll_(epoll), width_(work.width) {}

  void run(std::size_t size, std::size_t iterations) {
    chunks_.assign(width_, Chunks(size, iterations));
    for (open_ = 0; open_ < width_; ++open_) start("/helloworld.Mirror/Echo", timeout_, open_);
    drive(*this, epoll_, open_);
  }

 private:
  static constexpr std::size_t refill_size = std::size_t{64} << 10U;

  void on_drained(Stream& stream) override {
    Chunks& chunks = chunks_[stream.tag];
    while (!chunks.all_sent() && stream.output.size() < refill_size) {
      chunks.fill(*request_.mutable_data());
      stream.write(request_);
    }
    stream.complete = chunks.all_sent();
  }

  void on_data(Stream& stream, std::string_view bytes) override {
    consume(stream, bytes.size());
    std::string_view input = stream.input.append(bytes);
    while (Stream::take(input, reply_)) chunks_[stream.tag].check(reply_.data());
    stream.input.erase(0, stream.input.size() - input.size());
  }

  void on_success(Stream& stream) override {
    chunks_[stream.tag].check_end();
    --open_;
  }

  Epoll& epoll_;
  std::size_t width_;
  std::string timeout_ = std::to_string(stream_timeout.count()) + "S";
  std::vector<Chunks> chunks_;
  helloworld::Chunk request_;
  helloworld::Chunk reply_;
  std::size_t open_ = 0;
};

}  // namespace

double make_calls(const Work& work) {
  Epoll epoll;
  UnaryCallers callers(work, epoll);
  return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) { callers.run(iterations); });
}

double stream_messages(const Work& work, std::size_t size) {
  Epoll epoll;
  Streamers streamers(work, epoll);
  return measure<Microseconds>(cpu_time, work,
                               [&](std::size_t iterations) { streamers.run(size, iterations); });
}

}  // namespace bench
