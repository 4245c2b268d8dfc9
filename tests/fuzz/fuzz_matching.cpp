// The input scripts calls, cancels, time and the peer's bytes. No call may get a reply that is not its own.

#include <micro_thread/micro_thread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <deque>

#include "backend/text_codec.h"
#include "fuzz/input.h"

namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_calls = 600;  // Enough to use up 8-bit ids twice.

/// The peer's end of one connection. It works out for itself which reply each request must get.
class Line {
 public:
  Line(mt::Stream stream, bool has_ids) : stream_(std::move(stream)), has_ids_(has_ids) {}

  void read() {
    std::array<char, 4096> bytes{};
    for (ssize_t size = 0; (size = ::recv(stream_.fd(), bytes.data(), bytes.size(), MSG_DONTWAIT)) > 0;) {
      incoming_.append(bytes.data(), static_cast<std::size_t>(size));
    }
    while (const std::optional<std::string> request = take_line(incoming_)) {
      require(!has_ids_ || find(*request) == requests_.size(), "no id is given twice on a connection");
      requests_.push_back(*request);
      ids_.push_back(text::id(*request));
      replies_.emplace_back();
    }
  }

  void queue(std::string_view bytes) { outgoing_ += bytes; }
  void queue_echo(std::size_t back) {
    if (has_ids_ && !requests_.empty()) queue(requests_[requests_.size() - 1 - back % requests_.size()]);
    if (!has_ids_ && echoed_ < requests_.size()) queue(requests_[echoed_++]);
  }

  void flush(std::size_t most = SIZE_MAX) {
    const ssize_t sent =
        ::send(stream_.fd(), outgoing_.data(), std::min(most, outgoing_.size()), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent <= 0) return;
    left_.append(outgoing_, 0, static_cast<std::size_t>(sent));
    outgoing_.erase(0, static_cast<std::size_t>(sent));
    while (const std::optional<std::string> reply = take_line(left_)) {
      const std::size_t request = has_ids_ ? find(*reply) : sent_lines_++;
      if (request < replies_.size() && replies_[request].empty()) replies_[request] = *reply;
    }
  }
  void close() { stream_.close(); }

  /// Whether `reply`, but for its id, was the first answer here to a request with that body.
  [[nodiscard]] bool has_answered(std::string_view body, std::string_view reply) const {
    const std::size_t skipped = has_ids_ ? text::field_width : 0;
    for (std::size_t request = 0; request < requests_.size(); ++request) {
      const std::string_view first = replies_[request];
      if (first.size() == reply.size() && first.substr(skipped) == reply.substr(skipped) &&
          text::body(requests_[request]) == body)
        return true;
    }
    return false;
  }

 private:
  static std::optional<std::string> take_line(std::string& bytes) {
    const std::size_t end = bytes.find('\n');
    if (end == std::string::npos) return {};
    std::string line = bytes.substr(0, end + 1);
    bytes.erase(0, end + 1);
    return line;
  }

  /// The request with the id of `frame`, or their number if there is none.
  [[nodiscard]] std::size_t find(std::string_view frame) const {
    return static_cast<std::size_t>(std::ranges::find(ids_, text::id(frame)) - ids_.begin());
  }

  mt::Stream stream_;
  bool has_ids_;
  std::string incoming_;
  std::string outgoing_;
  std::string left_;  // Sent, and not yet a whole line.
  std::vector<std::string> requests_;
  std::vector<std::optional<std::uint64_t>> ids_;
  std::vector<std::string> replies_;
  std::size_t echoed_ = 0;
  std::size_t sent_lines_ = 0;
};

class Stage {
 public:
  explicit Stage(Input& input)
      : input_(input),
        has_ids_(input.below(2) == 0),
        backend_(codec(), {.addresses = {listener_.local().to_string()},
                           .connections = 1 + input.below(2),
                           .max_in_flight = 1 + input.below(256),
                           .retries = input.below(3),
                           .hedge_after = input.below(2) == 0 ? mt::Duration::max() : 20ms}) {}

  void play() {
    while (!input_.empty()) {
      act();
      settle();
    }
    for (mt::Task<>& call : calls_) call.cancel();
    for (mt::Task<>& call : calls_) call.join();
    require(backend_.stats().replicas.at(0).waiting == 0, "no try outlives its call");
  }

 private:
  [[nodiscard]] mt::Codec codec() const {
    mt::Codec codec = has_ids_ ? text::by_id(8) : text::by_order();
    codec.framing = mt::framing::line().with_limit(64);
    return codec;
  }

  void act() {
    const std::size_t action = input_.below(9);
    if (action <= 1) return start_calls(action == 0 ? 1 : input_.below(100));
    if (action == 2 && !calls_.empty())
      return calls_[calls_.size() - 1 - input_.below(calls_.size())].cancel();
    if (action == 3) return (void)mt::sleep(input_.below(256) * 25ms);
    if (lines_.empty()) return;
    Line& line = lines_[lines_.size() - 1 - input_.below(lines_.size())];
    if (action == 4) return line.close();
    if (action == 5) line.queue(input_.bytes(input_.below(80)));
    if (action == 6) line.queue(text::frame("forged", input_.below(256)));
    if (action == 7) line.queue_echo(input_.below(256));
    if (action == 8) {
      for (std::size_t back = input_.below(100); back-- > 0;) line.queue_echo(back);
    }
    const std::size_t part = input_.below(40);
    line.flush(part < 20 ? SIZE_MAX : part - 19);
  }

  void start_calls(std::size_t count) {
    const mt::Deadline deadline = (1 + input_.below(256)) * 40ms;
    const mt::CallOptions options{.idempotent = input_.below(2) == 0};
    for (; count > 0 && calls_.size() < most_calls; --count) {
      calls_.push_back(
          mt::spawn([this, deadline, options, body = std::to_string(calls_.size())] {
            const mt::Result<mt::Buffer> reply = backend_.call(text::frame(body), deadline, options);
            require(mt::now() <= deadline.time(), "a call ends by its deadline");
            require(!reply || std::ranges::any_of(
                                  lines_, [&](const Line& line) { return line.has_answered(body, *reply); }),
                    "a call gets the reply that the peer gave to its request");
          }).value());
    }
  }

  // On virtual time, a sleep ends only when nothing else can run.
  void settle() {
    (void)mt::sleep(1us);
    for (int fd = -1; (fd = ::accept4(listener_.fd(), nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) {
      lines_.emplace_back(mt::Stream::adopt(fd).value(), has_ids_);
    }
    for (Line& line : lines_) line.read();
  }

  Input& input_;
  bool has_ids_;
  mt::Listener listener_ =
      mt::listen(mt::Endpoint::parse(fmt::format("unix:@mt-fuzz-{}", ::getpid())).value()).value();
  std::deque<Line> lines_;
  mt::Backend backend_;
  std::vector<mt::Task<>> calls_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Input input(data, size);
  // Making a ring for each input would be most of its time.
  return mt::run([&] { Stage(input).play(); }, {.io_uring = false, .virtual_time = true});
}
