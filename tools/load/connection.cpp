#include <load/connection.h>

#include <micro_thread/sched/current.h>

namespace load {
namespace {

constexpr std::chrono::milliseconds retry_pause{10};

}  // namespace

void Connection::run(mt::Semaphore& tried) {
  for (bool first = true; mt::check_interrupted(); first = false) {
    const mt::Result<void> opened = open_any();
    if (first) tried.release();
    answered_ = false;
    if (opened) {
      ++dispatcher_.tally().connects;
      usable_ = true;
      refill(mt::now());
      serve();
      abandon(Outcome::timed_out, "the run was interrupted");
    } else if (!opened.failed_with(mt::Errc::cancelled)) {
      dispatcher_.connect_failed(opened.error().message());
    }
    // A server that is down is not hammered, and one that closes after each reply is not held back.
    if (!answered_) mt::sleep(retry_pause);
  }
}

mt::Result<void> Connection::open_any() {
  const std::vector<mt::Endpoint>& addresses = plan().addresses;
  mt::Result<void> opened;
  for (std::size_t tries = 0; tries < addresses.size(); ++tries) {
    opened = open(addresses[address_]);
    if (opened) break;
    address_ = (address_ + 1) % addresses.size();
  }
  return opened;
}

void Connection::send(const Ticket& ticket) {
  pending_.push_back(ticket);
  write(ticket.id);
}

mt::TimePoint Connection::give_up_time() const noexcept {
  return (pending_.empty() ? mt::now() : pending_.front().sent) + plan().patience();
}

void Connection::settle(const Pending::iterator& ticket, Outcome outcome, std::string_view cause,
                        mt::TimePoint now) {
  answered_ = answered_ || outcome == Outcome::ok;
  dispatcher_.finish(*ticket, outcome, cause, now);
  pending_.erase(ticket);
}

void Connection::refill(mt::TimePoint now) {
  dispatcher_.offer(*this);
  dispatcher_.dispatch(now);
}

void Connection::abandon(Outcome outcome, std::string_view cause) {
  usable_ = false;
  const mt::TimePoint now = mt::now();
  while (!pending_.empty()) settle(pending_.begin(), outcome, cause, now);
}

}  // namespace load
