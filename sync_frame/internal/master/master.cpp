// The master's start, reload and stop. supervision.cpp has how it looks after each worker.

#include <sync_frame/internal/master/master.h>

#include <fmt/ranges.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/run.h>
#include <sync_frame/internal/master/span_export.h>
#include <sync_frame/internal/master/tls_checks.h>
#include <sync_frame/internal/worker/worker.h>

namespace mt::detail::frame {

namespace {

using namespace std::chrono_literals;

// A listener's stream server and its datagram server count as one route.
void name_routes(Blueprint& blueprint) {
  for (Server& server : blueprint.servers) {
    if (!server.protocol) continue;
    const std::vector<std::string> names = server.protocol->route_names();
    const auto twin = std::ranges::find_if(blueprint.routes, [&](const RouteName& known) {
      return known.listener == server.listener && known.route.empty() && names.front().empty();
    });
    server.first_route = static_cast<std::size_t>(twin - blueprint.routes.begin());
    if (twin != blueprint.routes.end()) continue;
    for (const std::string& name : names) blueprint.routes.push_back({server.listener, name});
  }
}

const WorkerTable& new_table(Blueprint& blueprint) {
  const std::lock_guard lock(blueprint.started_mutex);
  name_routes(blueprint);
  return blueprint.table.emplace(blueprint.config.get()->workers, blueprint.routes.size());
}

void name_thread(std::string_view name) noexcept {
  if (SimulatedThread::current() == nullptr) name_scheduler(name);
}

}  // namespace

Master::Master(Blueprint& blueprint, std::shared_ptr<Logger> logger, Inheritance inheritance)
    : resources_{.blueprint = blueprint,
                 .logger = std::move(logger),
                 .table = new_table(blueprint),
                 .sockets = open_sockets(blueprint, *blueprint.config.get(), std::move(inheritance.sockets)),
                 .hand_over = inheritance.hand_over ? std::move(*inheritance.hand_over) : HandoverQueue()},
      first_config_(blueprint.config.get()),
      posts_(first_config_->workers),
      has_predecessor_(inheritance.hand_over.has_value()),
      let_go_(std::move(inheritance.let_go)) {
  name_thread("master");
  resources_.intakes.resize(posts_.size());
  for (std::size_t index = 0; blueprint.on_message && index < posts_.size(); ++index) {
    resources_.mailboxes.push_back(
        ProcessMailbox::create({.name = fmt::format("worker {}", index), .max_senders = posts_.size()})
            .value());
  }
  const std::lock_guard lock(blueprint.started_mutex);
  for (const ServerSocket& socket : resources_.sockets)
    blueprint.addresses.emplace_back(socket.server->listener, socket.address);
  const auto admin = std::ranges::find(resources_.sockets, admin_listener,
                                       [](const ServerSocket& socket) { return socket.server->listener; });
  std::move(admin, resources_.sockets.end(), std::back_inserter(resources_.admin_sockets));
  resources_.sockets.erase(admin, resources_.sockets.end());
  if (resources_.admin_sockets.empty()) return;
  for (auto& line : pages_.emplace(resources_, phase_).lines) line = std::make_shared<InquiryLine>();
}

std::optional<Watchdog> start_watchdog(const Config& config) {
  if (config.diagnostics.stall >= never) return std::nullopt;
  return Watchdog::start({.threshold = config.diagnostics.stall}).value();
}

std::shared_ptr<InquiryLine>* Master::inquiry_line(std::size_t index) noexcept {
  return pages_ && first_config_->processes ? &pages_->lines[index] : nullptr;
}

void Master::open_admin() {
  if (pages_ && !admin_)
    admin_.emplace(resources_.admin_sockets, pages_->routes(), resources_.blueprint.config);
}

// This runs in the worker's own thread or process.
bool Master::work(std::size_t index) {
  UniqueFd control = posts_[index].line->take_workers_end();
  name_thread(fmt::format("worker {}", index));
  if (!first_config_->processes)
    return Worker(resources_, index).run(Stream::adopt(control.release()).value());
  const bool started = work_in_own_process(index, std::move(control));
  resources_.logger->stop_thread();
  return started;
}

bool Master::work_in_own_process(std::size_t index, UniqueFd control) {
  let_go_();
  disown_used_series();
  held_.clear();  // Or their clients would never see them closed.
  for (ServerSocket& socket : resources_.admin_sockets) socket.fd.reset();
  std::optional<AdminQueryServer> query_server;
  if (const auto* line = inquiry_line(index))
    query_server.emplace((*line)->take_workers_end(), posts_.size());
  // Or the master would not see a sibling's death at its start.
  for (std::size_t other = 0; other < posts_.size(); ++other) close_workers_ends(other);
  Worker worker(resources_, index);
  const std::optional<Watchdog> watchdog = start_watchdog(*first_config_);
  const std::shared_ptr<void> span_export = start_span_export();
  return worker.run(Stream::adopt(control.release()).value());
}

void Master::close_workers_ends(std::size_t index) noexcept {
  if (posts_[index].line) posts_[index].line->take_workers_end().reset();
  if (const auto* line = inquiry_line(index); line != nullptr && *line) (*line)->take_workers_end().reset();
}

void Master::start(std::span<SimulatedThread> simulated) {
  launcher_ =
      WorkerLauncher::start(*first_config_, simulated, [this](std::size_t index) { return work(index); });
  for (std::size_t index = 0; index < posts_.size(); ++index) {
    supervisors_.spawn([this, index] { supervise(index); }, {.name = "supervisor", .stack_size = roomy_stack})
        .value();
  }
  watcher_.spawn([this] { watch(); }, {.name = "watcher"}).value();
  if (!has_predecessor_) open_admin();  // Or that one answers until this one serves.
  const auto has_started = [](const Post& post) { return post.line && post.line->has_started(); };
  while (start_failure_.empty() && !std::ranges::all_of(posts_, has_started)) {
    reported_.reset();
    reported_.wait().value();
  }
  if (!start_failure_.empty()) throw std::runtime_error(start_failure_);
}

void Master::serve() {
  phase_ = Phase::serving;
  for (Post& post : posts_) {
    if (post.line) post.line->order(Order::serve);
  }
  // So that the very first connections are spread too.
  const auto accepts = [](const WorkerRow& row) { return row.accepting.load(); };
  for (const Deadline patience = 1s;
       !std::ranges::all_of(resources_.table.rows(), accepts) && !patience.passed();) {
    if (!sleep(1ms)) break;
  }
  open_admin();
  for (const ServerSocket& socket : resources_.admin_sockets)
    log::info("the admin pages are on {}", socket.address);
  for (const ServerSocket& socket : resources_.sockets) {
    const bool is_stream = socket.server->type == SOCK_STREAM;
    log::info("listening on {} ({}, {}){}", socket.address, socket.server->listener,
              is_stream ? "streams" : "datagrams",
              is_stream && first_config_->tls.server(socket.server->listener) ? " with TLS" : "");
  }
  warn_about_tls(*first_config_, resources_);
  log::info("serving with {} worker {} under pid {}", posts_.size(), first_config_->get<std::string>("mode"),
            ::getpid());
}

void Master::reload() {
  Blueprint& blueprint = resources_.blueprint;
  const std::shared_ptr<const Config> running = blueprint.config.get();
  std::shared_ptr<const Config> config;
  try {
    config = Config::load(blueprint.schema, blueprint.flags, running.get());
    refuse_loss_of_tls(blueprint.schema, *running, *config);
    resources_.logger->configure(*config);
  } catch (const ConfigError&) {
    resources_.logger->configure(*running);  // A rotated log is reopened all the same.
    for (Post& post : posts_) {
      if (post.line) post.line->order(Order::reopen_log);
    }
    throw;
  }
  blueprint.config.set(config);
  ++reloads_;
  for (Post& post : posts_) {
    if (post.line) post.line->configure(*config);
  }
  if (!config->held_back.empty()) {
    log::warning("a reload cannot change {}: that takes an upgrade (SIGUSR2) or a restart",
                 fmt::join(config->held_back, ", "));
  }
  warn_about_new_tls(*running, *config, resources_);
  warn_about_tls(*config, resources_);
  log::info("reloaded");
}

void Master::await_reload() {
  const std::shared_ptr<const Config> config = resources_.blueprint.config.get();
  const Deadline patience = config->timeouts.start + 1s;
  for (std::size_t index = 0; index < posts_.size(); ++index) {
    // A replacement starts with the new config.
    const auto lags = [&] {
      return posts_[index].line && resources_.table.rows()[index].reloads.load() < config->reloads;
    };
    while (lags() && !patience.passed() && sleep(1ms)) {
    }
    if (lags() && patience.passed())
      log::warning("worker {} has not finished its reload within timeouts.start", index);
  }
}

void Master::become_lame_duck() {
  for (std::size_t index = 0; index < posts_.size(); ++index) {
    resources_.table.rows()[index].is_lame_duck = true;
    if (posts_[index].line) posts_[index].line->order(Order::lame_duck);
  }
}

bool Master::stop(Order how) {
  if (admin_ && how == Order::retire) admin_->stop_accepting();
  const bool has_served = std::exchange(phase_, Phase::stopping) != Phase::starting;
  how_to_stop_ = how;
  stopping_.set();
  if (has_served) start_minding_hand_over();  // Before that, the hand-over may be a predecessor's.
  // For all before any has its order, or the first to finish would take the others to be done.
  for (std::size_t index = 0; index < posts_.size(); ++index) {
    const std::optional<ControlLine>& line = posts_[index].line;
    if (line && line->has_started()) resources_.table.rows()[index].draining = true;
  }
  for (std::size_t index = 0; launcher_ && index < posts_.size(); ++index) {
    std::optional<ControlLine>& line = posts_[index].line;
    if (line && line->has_started()) line->order(how);
    if (line && !line->has_started()) launcher_->kill(index);
  }
  const auto timeouts = resources_.blueprint.config.get()->timeouts;
  const Deadline deadline = (has_served ? timeouts.drain : Duration()) + timeouts.stop + 1s;
  // A thread that is starting may have yet to take its own.
  const auto may_need_sockets = [](const Post& post) { return post.line && !post.line->has_started(); };
  if (first_config_->processes || std::ranges::none_of(posts_, may_need_sockets)) {
    for (ServerSocket& socket : resources_.sockets) socket.fd.reset();
  }

  const bool in_time = supervisors_.wait(deadline).has_value();
  for (std::size_t index = 0; !in_time && index < posts_.size(); ++index) {
    if (!posts_[index].line) continue;
    log::error("worker {} has not ended within timeouts.drain and timeouts.stop", index);
    launcher_->kill(index);
  }
  for (std::size_t index = 0; how == Order::retire && index < posts_.size(); ++index) {
    while ((!rescue_connections(index) || !held_.empty()) && !deadline.passed() && sleep(2ms)) {
    }
  }
  if (admin_) admin_->close(1s);
  return in_time;
}

}  // namespace mt::detail::frame
