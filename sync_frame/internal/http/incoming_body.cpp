#include <sync_frame/internal/http/incoming_body.h>

#include <micro_thread/sched/current.h>
#include <sync_frame/internal/http/route_exchange.h>
#include <sync_frame/internal/serve/client_wait.h>
#include <sync_frame/internal/serve/serve_context.h>

namespace mt::detail::frame {
namespace {

constexpr const char* reading_body = "read the body";
/// The connection reads no further ahead of a handler that takes pieces.
constexpr std::size_t body_window = std::size_t{64} * 1024;
constexpr std::size_t most_to_skip = std::size_t{64} * 1024;

}  // namespace

IncomingBody::IncomingBody(RouteExchange& exchange, const Terms& terms, Want want) noexcept
    : exchange_(&exchange), terms_(terms), want_(want) {
  if (terms.length > terms.limit) failure_ = too_large();
}

Error IncomingBody::too_large() const {
  return mt::http::error(413, fmt::format("the limit is {} bytes", terms_.limit));
}

bool IncomingBody::wants_input() const noexcept {
  return want_ == Want::pieces ? arrived_.size() < body_window : want_ != Want::nothing_yet;
}

void IncomingBody::put(std::string_view piece, std::size_t most_spare) {
  received_ += piece.size();
  if (received_ > terms_.limit) return fail(too_large());
  if (want_ == Want::to_skip_it) return;
  // It grows with what has arrived, not with what the client announces.
  if (const std::size_t size = arrived_.size() + piece.size();
      size > arrived_.capacity() && want_ == Want::all) {
    const std::size_t wanted = terms_.length && *terms_.length <= 16 * size ? *terms_.length : 2 * size;
    std::string larger;  // A new one, as `reserve` would at least double the old.
    larger.reserve(size + std::min(wanted - size, most_spare));
    arrived_.swap(larger += arrived_);
  }
  arrived_ += piece;
  if (want_ == Want::pieces) changed_.set();
}

void IncomingBody::end() noexcept {
  is_whole_ = true;
  if (exchange_ != nullptr) count_memory(memory());
  changed_.set();
}

void IncomingBody::fail(const Error& why) noexcept {
  if (!failure_) failure_ = why;
  std::string().swap(arrived_);
  changed_.set();
}

std::size_t IncomingBody::memory() const noexcept {
  return arrived_.capacity() + taken_.capacity() + plain_.capacity() +
         (inflater_ ? http::Inflater::memory : 0);
}

std::size_t IncomingBody::expected_memory() const noexcept {
  if (terms_.is_streamed || want_ >= Want::to_skip_it) return memory() + (4 * body_window);
  return terms_.length.value_or(0);
}

void IncomingBody::count_memory(std::size_t memory) noexcept {
  const std::size_t total = exchange_->memory - std::exchange(counted_, memory) + memory;
  if (exchange_->place != 0) {
    exchange_->channel->recount(*exchange_, total);
  } else {
    exchange_->memory = total;
  }
}

Result<void> IncomingBody::check_caller() const noexcept {
  if (std::this_thread::get_id() != thread_) return Error(Errc::wrong_scheduler, reading_body);
  if (want_ >= Want::to_skip_it)
    return Error(Errc::closed, reading_body).with_reason("the response has ended");
  if (is_being_read_) return Error(Errc::busy, reading_body);
  if (failure_) return *failure_;
  return {};
}

void IncomingBody::expect_gzip(std::string& body) {
  inflater_.emplace();
  if (std::exchange(was_taken_, false)) arrived_ = std::exchange(body, {});
}

void IncomingBody::invite() {
  if (std::exchange(terms_.awaits_continue, false) && !failure_) exchange_->write_continue();
}

Result<void> IncomingBody::wait_for_input() {
  exchange_->channel->read_on(*exchange_);
  changed_.reset();
  is_being_read_ = true;
  const Result<void> changed = changed_.wait();
  is_being_read_ = false;
  if (!changed) return changed.error().with_step(reading_body);
  return check_caller();
}

Result<void> IncomingBody::wait_for_all() {
  Result<void> arrived = wait_for_rest_of_request(*exchange_, [this] {
    Result<void> changed;
    while (changed && !is_whole_) changed = wait_for_input();
    return changed;
  });
  if (!arrived.failed_with(Errc::full)) return arrived;
  fail(mt::http::error(503));
  return *failure_;
}

Result<void> IncomingBody::read_all(std::string& into) {
  if (auto allowed = check_caller(); !allowed || was_taken_) return allowed;
  want_ = Want::all;
  invite();
  if (!is_whole_) {
    if (auto arrived = wait_for_all(); !arrived) return arrived;
  }
  was_taken_ = true;
  if (!inflater_) {
    into = take();
    return {};
  }
  unread_ = arrived_;
  for (into.clear(); true; yield()) {
    const Result<std::size_t> more = inflate_into(into);
    if (!more) return more.error();
    if (*more == 0) return {};
    count_memory(memory() + into.capacity());
    if (!exchange_->channel->context->memory.is_full()) continue;
    std::string().swap(into);
    fail(mt::http::error(503));
    count_memory(memory());
    return *failure_;
  }
}

/// Gives zero once it has used up `unread_`.
Result<std::size_t> IncomingBody::inflate_into(std::string& out) {
  Result<std::size_t> more = inflater_->read(unread_, body_window, out);
  const bool is_at_end = more && *more == 0 && is_whole_ && (was_taken_ || arrived_.empty());
  if (!more || (is_at_end && !inflater_->is_whole())) {
    fail(mt::http::error(400, "the body is not valid gzip"));
  } else if (inflated_ += *more; inflated_ > terms_.limit) {
    fail(too_large());
  }
  return failure_ ? *failure_ : more;
}

/// Leaves `unread_` empty only at the end.
Result<void> IncomingBody::take_piece() {
  const Request kept = exchange_->handle();
  Exchange& exchange = *exchange_;
  ServeContext& context = *exchange.channel->context;
  if (!exchange.timeout) exchange.deadline = Deadline::never();  // timeouts.read bounds the wait.
  context.admission.stop_measuring(exchange);
  Result<void> arrived;
  while (arrived && arrived_.empty() && !is_whole_) arrived = wait_for_input();
  if (!exchange.timeout) exchange.deadline = context.config->timeouts.request;
  if (!arrived) return arrived;
  taken_.clear();
  taken_.swap(arrived_);
  unread_ = taken_;
  if (!is_whole_) exchange.channel->read_on(exchange);
  return {};
}

Result<std::string_view> IncomingBody::read(Deadline deadline) {
  if (auto allowed = check_caller(); !allowed) return allowed.error();
  const DeadlineScope limit(deadline);
  want_ = Want::pieces;
  invite();
  while (inflater_) {
    plain_.clear();
    const Result<std::size_t> more = inflate_into(plain_);
    if (!more) return more.error();
    if (*more != 0 || (is_whole_ && arrived_.empty())) return yield(), std::string_view(plain_);
    if (auto taken = take_piece(); !taken) return taken.error();
  }
  if (auto taken = take_piece(); !taken) return taken.error();
  return unread_;
}

bool IncomingBody::give_up() noexcept {
  if (want_ < Want::to_skip_it) {
    const bool can_skip =
        !failure_ && !terms_.awaits_continue && terms_.length && *terms_.length - received_ <= most_to_skip;
    want_ = can_skip ? Want::to_skip_it : Want::no_more;
    changed_.set();
    if (exchange_ != nullptr && !is_whole_) exchange_->channel->read_on(*exchange_);
  }
  return is_whole_ || want_ == Want::to_skip_it;
}

void IncomingBody::detach() noexcept {
  exchange_ = nullptr;
  (void)give_up();
}

}  // namespace mt::detail::frame
