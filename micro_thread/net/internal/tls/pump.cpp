#include <micro_thread/net/internal/tls/pump.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/net/tls_error.h>

namespace mt::detail {
namespace {

void end_call(IoCall*& slot, ssize_t result) noexcept {
  IoCall& call = *std::exchange(slot, nullptr);
  call.result = result;
  call.owner->on_made(call);
}

}  // namespace

FilterPump::FilterPump(Socket& socket) noexcept : socket_(socket), filter_(*socket.filter()) {
  wire_receive_.owner = this;
  filter_.set_listener(this);
  if (!filter_.has_input()) filter_.send_later();
}

FilterPump::~FilterPump() {
  unlink();
  wire_receive_.withdraw();
  while (calls_.pop_front() != nullptr) {
  }
  filter_.set_listener(nullptr);
  if (send_ != nullptr) filter_.abandon_output();
}

void FilterPump::submit(IoCall& call) noexcept {
  Scheduler* scheduler = socket_.scheduler();
  if (scheduler == nullptr) return;  // It has ended.
  check(scheduler == Scheduler::current(), "a BufferedStream was used from outside its scheduler");
  call.result = -EAGAIN;
  calls_.push_back(call);
  if (call.writes()) {
    send_ = &call;
    if (records_made_ == 0) scheduler->at_round_end(*this);
    return;
  }
  receive_ = &call;
  if (filter_.has_input() || filter_.read_error()) return scheduler->at_round_end(*this);
  receive();
}

void FilterPump::on_round_end() noexcept {
  if (send_ != nullptr && records_made_ == 0) encrypt();
  if (receive_ == nullptr || wire_receive_.pending()) return;
  const std::size_t size = filter_.take(room());
  if (size == 0 && !filter_.read_error() && socket_.may_have_input()) return receive();
  end_receive(size);
}

void FilterPump::receive() noexcept try {
  const std::span<char> wire = filter_.wire_room(room());
  wire_receive_.data = wire.data();
  wire_receive_.size = wire.size();
  socket_.submit(wire_receive_);
  filter_.send_later();
} catch (const std::bad_alloc&) {
  wire_receive_.result = -ENOMEM;
  (void)filter_.on_received(wire_receive_, {});
  socket_.scheduler()->at_round_end(*this);
}

void FilterPump::on_made(IoCall& call) noexcept {
  call.withdraw();
  const std::size_t size = filter_.on_received(call, room());
  // Not another read at once: a peer that always has more, but no data, would keep the round from ending.
  if (size == 0 && !filter_.read_error() && socket_.may_have_input()) {
    socket_.leave_input_to_next_poll();
    if (socket_.may_have_input()) return receive();
  }
  end_receive(size);
}

void FilterPump::end_receive(std::size_t size) noexcept {
  end_call(receive_, size != 0 ? static_cast<ssize_t>(size) : filter_.read_error() ? -EPROTO : -EAGAIN);
}

std::error_code FilterPump::read_error() const noexcept {
  return filter_.was_cut_short() && filter_.is_inside_a_record() ? tls::Code::cut_short
                                                                 : filter_.read_error();
}

void FilterPump::encrypt() noexcept {
  std::string_view bytes(static_cast<const char*>(send_->data), send_->size);
  filter_.expect_output(bytes.size());
  while (!bytes.empty() && records_made_ < records_.size()) {
    const std::size_t size = filter_.encrypt(bytes);
    if (size == 0) return end_call(send_, -EPROTO);
    bytes.remove_prefix(size);
    records_[records_made_++] = {filter_.queued(), size};
  }
  if (bytes.empty() && send_->size == filter_.last_write) filter_.queue_close();
  filter_.send_later();
}

void FilterPump::on_sent() noexcept {
  if (send_ == nullptr) return;
  if (filter_.write_error()) return end_call(send_, -EPROTO);
  std::size_t size = 0;
  while (records_sent_ < records_made_ && records_[records_sent_].end <= filter_.sent())
    size += records_[records_sent_++].plaintext;
  if (records_sent_ == records_made_) records_sent_ = records_made_ = 0;
  if (size != 0) end_call(send_, static_cast<ssize_t>(size));
}

}  // namespace mt::detail
