#include <sync_frame/app.h>

#include <sync_frame/internal/config/backend_keys.h>
#include <sync_frame/internal/config/secrets.h>
#include <sync_frame/internal/master/embedded.h>
#include <sync_frame/internal/master/standalone.h>
#include <sync_frame/internal/serve/framed_protocol.h>

namespace mt {

using namespace detail::frame;

namespace {

void add_framed_server(Blueprint& blueprint, Codec codec, Handler handler, FramedOptions options,
                       Client client = Client::any) {
  Server server{options.listener, codec.framing ? SOCK_STREAM : SOCK_DGRAM};
  server.protocol = framed_protocol(std::move(codec), std::move(handler), std::move(options), client);
  blueprint.add_server(std::move(server));
}

Embedded& started(const std::unique_ptr<Embedded>& embedded) {
  if (!embedded) throw std::logic_error("App::start has not been called");
  return *embedded;
}

}  // namespace

App::App(int argc, const char* const* argv) : blueprint_(new Blueprint{{argv, argv + argc}}) {
  if (argc == 0) blueprint_->arguments.emplace_back("app");
}

App::App(std::vector<std::string> flags) : blueprint_(new Blueprint{std::move(flags)}) {
  blueprint_->arguments.insert(blueprint_->arguments.begin(), program_invocation_name);
}

App::~App() = default;

Blueprint& App::describe() {
  if (blueprint_->config.get()) throw std::logic_error("the App has been started already");
  return *blueprint_;
}

void App::serve_tcp(Framing framing, Handler handler, FramedOptions options) {
  add_framed_server(describe(), {.framing = std::move(framing)}, std::move(handler), std::move(options));
}

void App::serve_udp(Handler handler, FramedOptions options) {
  add_framed_server(describe(), {}, std::move(handler), std::move(options));
}

void App::serve(Codec codec, Handler handler, ServeOptions options) {
  if (const Result<void> valid = codec.validate(); !valid)
    throw std::invalid_argument(valid.error().message());
  FramedOptions serving{.listener = std::move(options.listener), .ordered = !codec.read_id};
  if (codec.refusal) {
    serving.refusal = [refusal = codec.refusal](const Request& request, const Error& why) {
      return refusal(request.bytes(), why);
    };
  }
  add_framed_server(describe(), std::move(codec), std::move(handler), std::move(serving), Client::backend);
}

PerWorker<Backend> App::backend(const std::string& name, const Codec& codec, const BackendOptions& defaults) {
  add_backend_keys(describe().schema, name, defaults,
                   [codec](const BackendOptions& options) { const Backend unused(codec, options); });
  const auto options = [&live = blueprint_->config, name, defaults] {
    return backend_options(*live.get(), name, defaults);
  };
  const PerWorker<Backend> backend = per_worker([=] { return Backend(codec, options()); });
  // First, so that the user's own functions find it changed.
  blueprint_->reload_steps.insert(blueprint_->reload_steps.begin(),
                                  [=] { backend->configure(options()).value(); });
  return backend;
}

void App::serve_http(std::vector<HttpRoute> routes, ServeOptions options) {
  const Router checked(routes);  // First, so that a malformed route leaves the App as it was.
  const std::string listener = std::move(options.listener);
  HttpProtocol& protocol = describe().http_of(listener);
  if (std::exchange(protocol.has_own_routes, true)) throw served_twice(listener);
  for (HttpRoute& route : routes) protocol.router.add(std::move(route));
}

void App::use(http::Middleware middleware, const http::UseOptions& options) {
  const auto is_meant = [&](const Server& server) {
    return server.listener == options.listener && server.protocol && server.protocol->is_http();
  };
  if (!options.listener.empty() && std::ranges::none_of(describe().servers, is_meant))
    throw std::invalid_argument(fmt::format(
        "serve_http does not serve the listener {:?} yet, nor does serve_grpc", options.listener));
  describe().middleware.emplace_back(std::move(middleware), options);
}

void App::serve_connections(SharedFunction<void(Stream&)> handler, ServeOptions options) {
  if (!handler) throw std::invalid_argument("serve_connections needs a handler");
  describe().add_server({.listener = std::move(options.listener), .own_connection = std::move(handler)});
}

void App::on_start(SharedFunction<void()> function) {
  add_state([function = std::move(function)] {
    function();
    return nullptr;
  });
}

void App::on_stop(SharedFunction<void()> function) {
  describe().stop_steps.emplace_back(std::move(function));
}
void App::on_reload(SharedFunction<void()> function) {
  describe().reload_steps.emplace_back(std::move(function));
}

void App::on_message(ReplyFunction<std::string_view> handler) {
  if (describe().on_message) throw std::invalid_argument("an App has one on_message function");
  blueprint_->on_message = std::move(handler);
}

void App::every(Duration period, SharedFunction<void()> function) {
  if (period <= Duration::zero()) throw std::invalid_argument("a timer's period must be positive");
  describe().timers.emplace_back(period, std::move(function));
}

void App::periodic_job(Duration period, SharedFunction<void()> function) {
  if (period <= Duration::zero()) throw std::invalid_argument("a job's period must be positive");
  describe().jobs.emplace_back(period, std::move(function));
}

std::size_t App::add_state(std::function<std::shared_ptr<void>()> make) {
  describe().start_steps.push_back(std::move(make));
  return blueprint_->start_steps.size() - 1;
}

std::size_t App::add_setting(std::string_view name, SettingValue fallback, std::string help,
                             std::function<std::string(const SettingValue&)> find_flaw) {
  Key key{.path = fmt::format("app.{}", name),
          .fallback = std::move(fallback),
          .help = std::move(help),
          .find_flaw = std::move(find_flaw)};
  if (key.holds<std::string>() || key.holds<std::vector<std::string>>())
    key.conceal = conceal_for_setting(name);
  return describe().schema.add(std::move(key));
}

Setting<std::string> App::secret(std::string_view name, std::string help) {
  const std::size_t slot = describe().schema.add({.path = fmt::format("app.{}", name),
                                                  .fallback = std::string(),
                                                  .help = std::move(help),
                                                  .conceal = conceal_all});
  return {blueprint_.get(), slot};
}

void App::set_default(std::string_view key, std::string_view value) {
  describe().schema.set_default(key, value);
}

int App::run() { return run_standalone(describe()); }

void App::start() {
  Blueprint& blueprint = describe();
  blueprint.flags = Flags::parse(blueprint.schema, blueprint.arguments);
  embedded_ = std::make_unique<Embedded>(blueprint, Embedded::Threads::real);
}

void App::reload() { started(embedded_).reload(); }

void App::stop() {
  if (embedded_) embedded_->stop();
}

Endpoint App::address(std::string_view listener) const {
  const std::lock_guard lock(blueprint_->started_mutex);
  for (const auto& [name, address] : blueprint_->addresses) {
    if (name == listener) return address;
  }
  throw std::invalid_argument(
      fmt::format("the App has not started, or nothing serves the listener {:?}", listener));
}

std::vector<WorkerStats> App::stats() const {
  const std::lock_guard lock(blueprint_->started_mutex);
  std::vector<WorkerStats> stats;
  for (const WorkerRow& row : blueprint_->table ? blueprint_->table->rows() : std::span<WorkerRow>()) {
    stats.push_back({.connections = static_cast<std::size_t>(row.connections.load()),
                     .in_flight = row.counts.in_flight.get(),
                     .requests = row.counts.requests.get(),
                     .shed = row.counts.shed.get(),
                     .failed = row.counts.failed.get()});
  }
  return stats;
}

SettingValue detail::frame::setting_value(const Blueprint& blueprint, std::size_t slot) {
  const Config* config = blueprint.config.peek();
  if (config != nullptr) return config->at(slot);
  throw std::logic_error(fmt::format("{} has no value until the App starts: read it in on_start or a handler",
                                     blueprint.schema.keys()[slot].path));
}

}  // namespace mt
