// What a filter receives.

#include <micro_thread/net/internal/tls/filter.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/tls_error.h>

namespace mt::detail {
namespace {

constexpr std::size_t smallest_wire_room = 512;
constexpr std::size_t largest_wire_room = std::size_t{64} * 1024;
// A peer that has more than this many reads' worth to say to an idle connection loses it.
constexpr int most_idle_reads = 256;
// Answers to a peer that only provokes them, and reads none, must not pile up.
constexpr std::size_t most_unsent_answers = 2 * Filter::largest_send;

}  // namespace

Result<std::size_t> Filter::read(Socket::Claim& claim, std::span<char> room, Deadline deadline) {
  if (has_input() || read_error_) {
    if (auto begun = begin_timed_wait(deadline, "recv"); !begun)
      return with_peer(begun.error(), socket_.name());
    if (socket_.fd() < 0) return socket_.failure<std::size_t>(Errc::closed, "recv");
    if (const std::size_t size = take(room); size != 0) return size;
  }
  send_later();
  while (!read_error_) {
    const std::span<char> wire = wire_room(room);
    IoCall call(IoCall::Kind::recv, wire.data(), wire.size());
    const std::error_code code = claim.run(call, deadline);
    if (!call.done()) return socket_.failure<std::size_t>(code, "recv");
    if (const std::size_t size = on_received(call, room); size != 0) return size;
  }
  if (read_error_ == Errc::end_of_stream) return 0U;
  return socket_.failure<std::size_t>(read_error_, "recv");
}

std::span<char> Filter::wire_room(std::span<char> room) {
  const std::size_t held = input_.pending().size();
  if (held == 0 && room.size() >= smallest_wire_room) return room;
  // It grows with what has come of a record, not with what the header announces.
  return input_.room(std::clamp(std::max(room.size(), std::min(2 * held, TlsEngine::largest_plaintext / 2)),
                                smallest_wire_room, largest_wire_room));
}

std::size_t Filter::on_received(const IoCall& call, std::span<char> room) noexcept try {
  if (call.result <= 0) {
    was_cut_short_ = call.result == 0;
    if (call.done()) end_input(was_cut_short_ ? Errc::end_of_stream : call.error());
    input_.free_if_empty();
    return 0;
  }
  const auto received = static_cast<std::size_t>(call.result);
  if (call.data != room.data()) {
    input_.commit(received);
    return take(room);
  }
  std::string_view rest(room.data(), received);
  const std::size_t size = decrypt(rest, room);
  if (!rest.empty()) input_.commit(rest.copy(input_.room(rest.size()).data(), rest.size()));
  return size;
} catch (const std::bad_alloc&) {
  end_input(make_error_code(std::errc::not_enough_memory));
  return 0;
}

std::size_t Filter::take(std::span<char> room) noexcept {
  if (read_error_) return 0;
  std::string_view rest = input_.pending();
  const std::size_t size = decrypt(rest, room);
  input_.consume(input_.pending().size() - rest.size());
  input_.free_if_empty();
  return size;
}

std::size_t Filter::decrypt(std::string_view& input, std::span<char> room) noexcept {
  const std::size_t output_before = output_.size();
  std::error_code end;
  const std::size_t size = engine_->decrypt(input, room, output_, end);
  is_starved_ = engine_->is_starved(input);
  if (output_.size() != output_before) [[unlikely]] {  // An alert.
    if (unsent() > most_unsent_answers && !end) end = tls::Code::protocol;
    aim_send();
    send_later();
  }
  if (leave_watcher_ != nullptr && was_asked_to_leave())
    socket_.scheduler()->wake(*std::exchange(leave_watcher_, nullptr));
  if (end) [[unlikely]] {
    input = {};
    end_input(end);
  }
  return size;
}

void Filter::end_input(std::error_code why) noexcept {
  read_error_ = why;
  is_starved_ = false;
  if (why != Errc::end_of_stream) owes_close_notify_ = false;
}

bool Filter::receive_now() {
  const std::span<char> room = wire_room({});
  IoCall call(IoCall::Kind::recv, room.data(), room.size());
  call.result = call.make(socket_.fd());
  if (!call.done()) socket_.assume_no_input();
  (void)on_received(call, {});
  return call.done();
}

bool Filter::is_quiet(bool discard) noexcept try {
  for (int reads = 0; reads < most_idle_reads; ++reads) {
    if (has_input()) {
      std::array<char, 1024> unwanted;  // NOLINT(*-member-init)
      (void)take(discard ? std::span<char>(unwanted) : std::span<char>());
      if (read_error_ || (has_input() && !discard)) return false;
    } else if (!socket_.may_have_input() || !receive_now()) {
      return !was_asked_to_leave() && !write_error_ && (discard || !is_inside_a_record());
    }
  }
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

Result<void> Filter::await_verdict(Deadline deadline) {
  if (!engine_->awaits_verdict) return {};
  Socket::Claim claim(socket_, false);
  if (has_input()) (void)take({});
  while (engine_->awaits_verdict && !has_input() && !claim.refusal()) {
    const std::span<char> wire = wire_room({});
    IoCall call(IoCall::Kind::recv, wire.data(), wire.size());
    std::ignore = claim.run(call, deadline);
    if (!call.done()) break;
    (void)on_received(call, {});
  }
  engine_->awaits_verdict = false;
  if (read_error_.category() != tls::error_category()) return {};
  return socket_.failure<void>(read_error_, "send");
}

void Filter::skip_to_data() noexcept try {
  if (socket_.is_being_read()) return;
  if (has_input()) (void)take({});
  for (int reads = 0; reads < most_idle_reads && !has_input() && !read_error_; ++reads) {
    if (!receive_now()) return;
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the input stays where it is
}

// A peer that refuses our certificate says so and closes, and a write may meet the close first.
std::error_code Filter::find_alert() noexcept try {
  if (has_input()) (void)take({});
  if (!has_input() && !read_error_ && !socket_.is_being_read()) (void)receive_now();
  return read_error_.category() == tls::error_category() ? read_error_ : std::error_code();
} catch (const std::bad_alloc&) {
  return {};
}

}  // namespace mt::detail
