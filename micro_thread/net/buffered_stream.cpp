#include <micro_thread/net/buffered_stream.h>

#include <micro_thread/net/detail/frame_buffer.h>
#include <micro_thread/net/internal/tls/pump.h>

#include <list>

namespace mt {
namespace {

using detail::IoCall;
using detail::Socket;

constexpr std::size_t smallest_read = 1024;
constexpr std::size_t largest_read = std::size_t{64} * 1024;
// Past this much in a scheduler's reads that are under way, further ones are small. Otherwise thousands of
// streams could each fill a large buffer before their owners get to see any.
constexpr std::size_t most_in_reads = std::size_t{4} << 20U;
// Output past this size goes into further buffers, as growing one takes three times its memory.
constexpr std::size_t largest_gathering = std::size_t{256} * 1024;

MT_THREAD_LOCAL std::size_t in_reads = 0;

}  // namespace

class BufferedStream::State final : Socket::IdleWatcher, IoCall::Owner {
 public:
  State(Stream its_stream, Socket& socket, Observer& observer)
      : stream(std::move(its_stream)), socket_(socket), observer_(observer) {
    receive_.owner = send_.owner = this;
    if (socket.filter() != nullptr) pump = std::make_unique<detail::FilterPump>(socket);
    socket_.set_idle_watcher(this);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { end_read(); }

  void read_more() {
    if (read_error || receiving()) return;
    // Now and not when the bytes come, so that the owner sees the growth in `memory` before it is used.
    if (!in.pending().empty()) (void)in.room(read_size_);
    wants_input_ = true;
    // Straight from one read to the next, a peer that always has more would keep the round from ending.
    if (in_on_input_ && socket_.may_have_input()) socket_.leave_input_to_next_poll();
    if (!socket_.may_have_input()) socket_.expect_events();
    if (socket_.may_have_input() || (pump && pump->filter().has_input())) {
      start_receive();
    } else {
      in.free_if_empty();
    }
  }

  void write(std::string_view bytes) {
    if (write_error || bytes.empty()) return;
    if (!can_gather(bytes.size())) return write_later(bytes);
    if (sent > out.size() / 2) {
      out = Buffer(out.view().substr(sent));
      sent = 0;
      start_send();  // If the append throws, the queued call must not point at the old memory.
    }
    out.append(bytes);
    start_send();
  }

  void write(Buffer&& bytes) {
    if (out.empty() && !bytes.empty()) {
      out = std::move(bytes);
      start_send();
    } else if (!write_error && !can_gather(bytes.size()) && bytes.size() >= largest_read) {
      add_later(std::move(bytes));
    } else {
      write(bytes.view());
    }
  }

  // A call that is already queued is simply made longer.
  void start_send() {
    send_.data = out.data() + sent;
    send_.size = out.size() - sent;
    if (!send_.pending()) submit(send_);
  }

  bool send_with_fin() noexcept {
    if (pump || write_error || !later_.empty()) return false;
    if (sent < out.size()) {
      IoCall last(IoCall::Kind::send, out.data() + sent, out.size() - sent, MSG_MORE);
      sent += static_cast<std::size_t>(std::max<ssize_t>(last.make(socket_.fd()), 0));
      if (sent < out.size()) return start_send(), false;
      send_.withdraw();
      out = {};
      sent = 0;
    }
    return ::shutdown(socket_.fd(), SHUT_WR) == 0;
  }

  [[nodiscard]] bool receiving() const noexcept { return receive_.pending(); }

  [[nodiscard]] Memory own_memory() const noexcept {
    return {in.capacity(), out.capacity() + later_memory, in.announced()};
  }

  // Out of line, so that a plain stream saves no registers for it.
  [[nodiscard, gnu::noinline]] Memory filtered_memory() const noexcept {
    Memory memory = own_memory();
    memory.input += pump->filter().input_memory();
    memory.output += pump->filter().output_memory();
    return memory;
  }

  Stream release() {
    socket_.set_idle_watcher(nullptr);
    socket_.expect_events();
    receive_.withdraw();
    send_.withdraw();
    pump.reset();
    return std::move(stream);
  }

 private:
  // Before `stream`, whose closing takes them off their lists.
  IoCall receive_{IoCall::Kind::recv, nullptr};
  IoCall send_{IoCall::Kind::send, nullptr};

 public:
  detail::FrameBuffer in;
  Buffer out;
  std::size_t sent = 0;  // The part of `out` that has left.
  std::size_t later_bytes = 0;
  std::size_t later_memory = 0;
  std::error_code read_error;
  std::error_code write_error;
  Stream stream;
  std::unique_ptr<detail::FilterPump> pump;  // Only under TLS.

 private:
  void submit(IoCall& call) noexcept { pump ? pump->submit(call) : socket_.submit(call); }

  [[nodiscard]] bool can_gather(std::size_t bytes) const noexcept {
    return out.empty() || (later_.empty() && out.size() + bytes <= largest_gathering);
  }

  void write_later(std::string_view bytes) {
    if (later_.empty() || later_.back().size() + bytes.size() > largest_gathering)
      return add_later(Buffer(bytes));
    const std::size_t before = later_.back().capacity();
    later_.back().append(bytes);
    later_bytes += bytes.size();
    later_memory += later_.back().capacity() - before;
  }

  void add_later(Buffer&& bytes) {
    const Buffer& added = later_.emplace_back(std::move(bytes));
    later_bytes += added.size();
    later_memory += added.capacity();
  }

  void send_next_buffer() {
    out = std::move(later_.front());
    later_.pop_front();
    later_bytes -= out.size();
    later_memory -= out.capacity();
    start_send();
  }

  void end_read() noexcept { in_reads -= std::min(in_reads, std::exchange(in_read_, 0)); }

  void start_receive() {
    const std::size_t wanted = !in.pending().empty()      ? 1
                               : in_reads < most_in_reads ? read_size_
                                                          : smallest_read;
    const std::span<char> room = in.room(wanted);
    in_reads += in_read_ = wanted;
    receive_.data = room.data();
    receive_.size = room.size();
    submit(receive_);
  }

  void on_idle_input() noexcept override {
    if (!wants_input_ || receiving()) return;
    try {
      start_receive();
    } catch (const std::bad_alloc&) {
      receive_.result = -ENOMEM;
      on_received();
    }
  }

  void on_made(IoCall& call) noexcept override {
    if (&call == &receive_) {
      on_received();
    } else if (call.done()) {
      on_sent();
    }
  }

  void on_received() noexcept {
    receive_.withdraw();
    end_read();
    if (!receive_.done()) return in.free_if_empty();  // The next edge takes memory anew.
    wants_input_ = false;
    if (receive_.result > 0) {
      const auto bytes = static_cast<std::size_t>(receive_.result);
      in.commit(bytes);
      read_size_ = std::clamp(bytes == receive_.size ? 4 * bytes : std::max(2 * bytes, read_size_ / 2),
                              smallest_read, largest_read);
    } else {
      read_error = pump ? pump->read_error() : receive_.result == 0 ? Errc::end_of_stream : receive_.error();
    }
    in_on_input_ = true;
    observer_.on_input();
    in_on_input_ = false;
  }

  void on_sent() noexcept {
    send_.withdraw();
    if (send_.result < 0) {
      write_error = pump ? pump->filter().write_error() : send_.error();
    } else if (sent += static_cast<std::size_t>(send_.result); sent < out.size()) {
      start_send();
    } else {
      out = {};
      sent = 0;
      if (!later_.empty()) send_next_buffer();
    }
    observer_.on_output();
  }

  Socket& socket_;
  Observer& observer_;
  std::list<Buffer> later_;  // What follows `out`.
  std::size_t read_size_ = smallest_read;
  std::size_t in_read_ = 0;  // Its part of `in_reads`.
  bool wants_input_ = false;
  bool in_on_input_ = false;
};

Result<BufferedStream> BufferedStream::open(Stream stream, Observer& observer, std::string_view input) {
  if (!stream.socket_) return Error(Errc::closed, "open a buffered stream");
  Socket& socket = *stream.socket_;
  if (const std::error_code refusal = socket.filter() != nullptr ? socket.attach() : socket.attach_lazily())
    return socket.error(refusal, "open a buffered stream");
  auto state = std::make_unique<State>(std::move(stream), socket, observer);
  if (!input.empty()) state->in.commit(input.copy(state->in.room(input.size()).data(), input.size()));
  return BufferedStream(std::move(state));
}

BufferedStream::BufferedStream(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
BufferedStream::BufferedStream(BufferedStream&&) noexcept = default;
BufferedStream& BufferedStream::operator=(BufferedStream&&) noexcept = default;
BufferedStream::~BufferedStream() = default;

void BufferedStream::read_more() { state_->read_more(); }
std::string_view BufferedStream::input() const noexcept { return state_->in.pending(); }
void BufferedStream::consume(std::size_t bytes) noexcept {
  state_->in.consume(std::min(bytes, input().size()));
}
std::error_code BufferedStream::read_error() const noexcept { return state_->read_error; }

Result<std::string_view> BufferedStream::next_frame(const Framing& framing) {
  const Result<std::size_t> length = state_->in.front_frame(framing);
  if (!length) return length.error();
  const std::string_view frame = input().substr(0, *length);
  if (*length != 0) state_->in.consume(*length);
  return frame;
}

Result<Buffer> BufferedStream::take_frame(const Framing& framing) {
  const Result<std::size_t> length = state_->in.front_frame(framing);
  if (!length) return length.error();
  if (*length == 0) return Buffer();
  return state_->in.cut(*length, !state_->receiving());
}

void BufferedStream::write(std::string_view bytes) { state_->write(bytes); }

void BufferedStream::write(Buffer&& bytes) { state_->write(std::move(bytes)); }

std::size_t BufferedStream::unsent() const noexcept {
  return state_->out.size() - state_->sent + state_->later_bytes;
}

BufferedStream::Memory BufferedStream::memory() const noexcept {
  return state_->pump ? state_->filtered_memory() : state_->own_memory();
}

std::error_code BufferedStream::write_error() const noexcept { return state_->write_error; }
Stream& BufferedStream::stream() noexcept { return state_->stream; }
const Stream& BufferedStream::stream() const noexcept { return state_->stream; }
Stream BufferedStream::release() && { return std::exchange(state_, nullptr)->release(); }

bool detail::send_with_fin(BufferedStream& stream) noexcept { return stream.state_->send_with_fin(); }

}  // namespace mt
