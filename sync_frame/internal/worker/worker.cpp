#include <sync_frame/internal/worker/worker.h>

#include <micro_thread/net/frame_reader.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/timer.h>
#include <micro_thread/sync/request_context.h>
#include <sync_frame/internal/worker/periodic_job.h>

#include <ranges>

namespace mt::detail::frame {

Worker::Worker(WorkerResources& its_resources, std::size_t its_index)
    : resources(its_resources),
      index(its_index),
      log_scope_(resources.logger, index),
      row_(resources.table.rows()[index]),
      context_(std::make_shared<ServeContext>(resources.blueprint.config.get(),
                                              resources.table.counters(index),
                                              !resources.admin_sockets.empty())),
      dispatcher_(*context_, index) {
  row_.reloads = context_->config->reloads;
}

Worker::~Worker() {
  clean_up();
  while (!states.empty()) {
    const std::shared_ptr<void> last = std::move(states.back());
    states.pop_back();
  }
}

Worker& Worker::current() {
  if (Worker* worker = ThreadSlot<Worker>::current()) return *worker;
  throw BadResult(Error(Errc::wrong_scheduler, "find the worker").with_reason("the caller runs on none"));
}

void Worker::cut_off() noexcept {
  is_cut_off_ = true;
  if (acceptor_) acceptor_->close_connections();
  context_->close_sockets();
}

bool Worker::run(Stream control) {
  std::string failure;
  try {
    start();
  } catch (...) {
    failure = fmt::format("worker {} cannot start: {}", index, exception_text());
    // The master kills this process on the report, and what it has logged may say why it failed.
    if (context_->config->processes) resources.logger->stop_thread();
  }
  if (!control.write_all(framing::u32_be().encode(failure).value()) || !failure.empty()) return false;
  const Ending ending = obey(control);
  if (!is_cut_off_) stop(ending);
  return true;
}

void Worker::start() {
  const Config& config = *context_->config;
  acceptor_.emplace(resources, index, context_, dispatcher_);
  if (config.processes) {
    resources.logger->start_thread();
    for (ServerSocket& inherited : resources.sockets)
      inherited.fd.reset();  // So that a stop really closes them.
  }
  for (const ProcessMailbox& mailbox : resources.mailboxes) senders.push_back(mailbox.open_sender().value());
  own_.spawn([this] { beat(); }, {.name = "heartbeat"}).value();
  const DeadlineScope budget(config.timeouts.start);
  for (const auto& step : resources.blueprint.start_steps) states.push_back(step());
  if (resources.mailboxes.empty()) return;
  auto reader = [this, receiver = resources.mailboxes[index].open_receiver().value()]() mutable {
    read_mail(receiver);
  };
  mail_.spawn(std::move(reader), {.name = "mailbox"}).value();
}

Ending Worker::obey(Stream& control) {
  FrameReader orders(control, framing::u32_be());
  while (const Result<std::string_view> frame = orders.next()) {
    const std::string_view order = framing::u32_be().body(*frame);
    switch (static_cast<Order>(order.front())) {
      case Order::configure: configure(order.substr(1)); break;
      case Order::reopen_log: reopen_log(); break;
      case Order::serve: open(); break;
      case Order::lame_duck: unready.set(); break;
      case Order::stop: return Ending::close;
      case Order::retire: return Ending::hand_over;
    }
  }
  return Ending::close;
}

void Worker::open() {
  if (row_.is_lame_duck) unready.set();
  users_.spawn([this] { dispatcher_.run(); }, {.name = "dispatcher", .stack_size = roomy_stack}).value();
  users_.spawn([this] { context_->memory.run(); }, {.name = "memory budget"}).value();
  acceptor_->open();
  for (const auto& timer : resources.blueprint.timers) {
    const auto tick = [this, &timer] {
      const Timer ticking =
          every(timer.first, [&] { guarded("a timer", timer.second); }, {.name = "timer"}).value();
      (void)sleep_until(Deadline::never());
    };
    users_.spawn(tick).value();
  }
  if (index != 0 || resources.blueprint.jobs.empty()) return;
  const auto run_jobs = [this] {
    const auto run_one = [this](const PeriodicJob& job) { guarded("a periodic job", job.second); };
    run_periodic_jobs(resources.blueprint.jobs, run_one, stopping, resources.hand_over.entrance());
  };
  jobs_.spawn(run_jobs, {.name = "periodic jobs"}).value();
}

void Worker::configure(std::string_view packed) {
  Blueprint& blueprint = resources.blueprint;
  if (const std::shared_ptr<const Config> running = context_->config; running->processes)
    blueprint.config.set(Config::unpack(blueprint.schema, blueprint.flags, packed, *running));
  context_->configure(blueprint.config.get());
  reopen_log();
  if (blueprint.reload_steps.empty()) row_.reloads = context_->config->reloads;
  // Apart from the orders, so that a stop does not wait for the user's functions.
  if (!blueprint.reload_steps.empty() && reloads_due_++ == 0)
    users_.spawn([this] { run_reload_steps(); }, {.name = "reload", .stack_size = roomy_stack}).value();
}

void Worker::run_reload_steps() {
  for (; reloads_due_ != 0 && check_interrupted(); --reloads_due_) {
    const DeadlineScope budget(context_->config->timeouts.start);
    const std::uint64_t reloads = context_->config->reloads;
    for (const auto& step : resources.blueprint.reload_steps) guarded("on_reload", step);
    row_.reloads = reloads;
  }
}

void Worker::reopen_log() {
  const Config& config = *context_->config;
  if (config.processes) guarded("reopening the log", [&] { resources.logger->configure(config); });
}

void Worker::stop(Ending ending) {
  is_retiring = ending == Ending::hand_over;
  unready.set();
  stopping.set();
  const auto timeouts = context_->config->timeouts;
  const Deadline drained = timeouts.drain;
  row_.draining = true;
  if (!acceptor_->drain(ending, drained)) {
    log::warning("timeouts.drain is over: cutting off {} requests and {} connections",
                 row_.counts.in_flight.get(), acceptor_->connections());
  }
  std::ignore = jobs_.wait(drained);
  // The requests that other workers are finishing may still call this one.
  const auto is_draining = [](const WorkerRow& other) { return other.draining.load(); };
  do {
    row_.draining = false;  // Each time, as a stop of the whole server sets it anew.
  } while (!senders.empty() && std::ranges::any_of(resources.table.rows(), is_draining) &&
           !drained.passed() && sleep(std::chrono::milliseconds(2)));
  const Shield budget(timeouts.stop);
  clean_up();
  for (const auto& step : resources.blueprint.stop_steps | std::views::reverse) guarded("on_stop", step);
}

void Worker::clean_up() {
  if (acceptor_) acceptor_->close_all();
  users_.cancel_and_join();
  jobs_.cancel_and_join();
  dispatcher_.stop();
  if (!context_->has_stopped()) context_->stop();
  mail_.cancel_and_join();
}

void Worker::beat() {
  while (true) {
    const auto timeouts = context_->config->timeouts;
    row_.last_beat = now();
    context_->admission.publish_limits();
    acceptor_->check_times();
    context_->config->tls.forget_old_ticket_keys();
    const Duration shortest = std::min({timeouts.idle, timeouts.read, timeouts.write, timeouts.hang});
    if (!sleep(std::min(WorkerRow::beat_period, shortest / 4))) return;
  }
}

void Worker::read_mail(ProcessReceiver& receiver) {
  while (Result<ProcessMessage> message = receiver.receive()) {
    const DeadlineScope budget(std::min<Deadline>(message->deadline(), context_->config->timeouts.request));
    guarded("on_message", [&] {
      const RequestScope callers(message->context());
      const Buffer reply = (*resources.blueprint.on_message)(message->bytes()).value();
      if (message->wants_reply()) message->reply(reply).value();
    });
  }
}

void Worker::guarded(const char* what, const std::function<void()>& function) {
  try {
    function();
  } catch (...) {
    context_->failures.print("{} failed: {}", what, exception_text());
  }
}

}  // namespace mt::detail::frame
