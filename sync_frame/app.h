#pragma once

#include <micro_thread/client/backend.h>
#include <micro_thread/net/stream.h>
#include <sync_frame/detail/client_kind.h>
#include <sync_frame/grpc_options.h>
#include <sync_frame/handler.h>
#include <sync_frame/http.h>
#include <sync_frame/request.h>
#include <sync_frame/setting.h>
#include <sync_frame/shared_function.h>
#include <sync_frame/worker.h>

namespace mt {

namespace detail::frame {
class Embedded;
class Simulated;
}  // namespace detail::frame

/// One worker's counters. A replacement carries on the totals.
struct WorkerStats {
  std::size_t connections = 0;  ///< Now.
  std::size_t in_flight = 0;    ///< Requests that are queued or open now.
  std::uint64_t requests = 0;   ///< Arrived.
  std::uint64_t shed = 0;       ///< Refused before their handler ran.
  std::uint64_t failed = 0;     ///< Their handler returned an Error or threw.
};

/// A server: flags, config, listeners, workers and signals around blocking handlers. Describe it, then call
/// `run` or `start`, once. A mistake in the description throws `std::invalid_argument`.
class App {
 public:
  App(int argc, const char* const* argv);
  /// For a server inside a test or a larger program: the flags alone, such as `{"--listen", "127.0.0.1:0"}`.
  explicit App(std::vector<std::string> flags = {});
  App(const App&) = delete;
  App& operator=(const App&) = delete;
  /// Stops it, if it was started.
  ~App();

  /// Serves TCP or Unix stream connections. Each frame is a request, and runs in a micro-thread of its own.
  void serve_tcp(Framing framing, Handler handler, FramedOptions options = {});
  /// Serves UDP or Unix datagrams. Each is a request, and each reply is a datagram.
  void serve_udp(Handler handler, FramedOptions options = {});
  /// Serves what a Backend with the same codec sends, as streams or datagrams. If the codec has ids, each
  /// reply gets its request's, and leaves as it finishes. If not, a request that ends with no reply closes
  /// its connection, and a second reply fails. A request's own timeout shortens its deadline.
  void serve(Codec codec, Handler handler, ServeOptions options = {});
  /// Serves HTTP/1.1 and HTTP/2. The first route that matches takes the request; with none, it gets 404 or
  /// 405.
  void serve_http(std::vector<HttpRoute> routes, ServeOptions options = {});
  /// Serves a class that derives from a service of protoc-gen-mt's. All workers share the one object.
  template <std::derived_from<detail::grpc::Service> Service>
  void serve_grpc(Service service, const grpc::ServerOptions& options = {}) {
    add_grpc_service(describe(), std::make_shared<const Service>(std::move(service)), options);
  }
  /// Puts `middleware` around HTTP requests and gRPC calls, those with no route too. The first to be added is
  /// the outermost.
  void use(http::Middleware middleware, const http::UseOptions& options = {});
  /// Gives each connection to `handler`, with no deadline, and closes it when that returns. At a stop or an
  /// upgrade the handler has the drain time to finish, and is then cancelled.
  void serve_connections(SharedFunction<void(Stream& stream)> handler, ServeOptions options = {});

  /// Runs in each worker before it serves, in the order of these calls and of `per_worker`'s. It may block.
  /// If it throws, the server does not start.
  void on_start(SharedFunction<void()> function);
  /// Runs in each worker after its last handler has ended, in reverse order.
  void on_stop(SharedFunction<void()> function);
  /// Runs in each worker once it has the reloaded settings. An exception is logged, and the settings stay.
  void on_reload(SharedFunction<void()> function);
  /// Takes what workers send through `this_worker`, one message at a time. The reply goes to a `call`.
  void on_message(ReplyFunction<std::string_view> handler);
  /// Runs in each worker, as `mt::every` does. An exception is logged.
  void every(Duration period, SharedFunction<void()> function);
  /// Runs once a period for the whole server, in the first worker. Runs never overlap, and keep their rhythm
  /// across restarts and upgrades, so the first comes within one period. An exception is logged.
  void periodic_job(Duration period, SharedFunction<void()> function);

  /// State that each worker makes as it starts, with `make`, and destroys after its `on_stop` functions.
  template <std::invocable Make>
  [[nodiscard]] auto per_worker(Make make) {
    using T = std::invoke_result_t<const Make&>;
    // Not make_shared: this way a T that cannot move is made in place.
    return PerWorker<T>(blueprint_.get(),
                        add_state([make = std::move(make)] { return std::shared_ptr<T>(new T(make())); }));
  }
  template <class T>
  [[nodiscard]] PerWorker<T> per_worker() {
    return per_worker([] { return T(); });
  }

  /// A Backend in each worker. The config file's `[backends.NAME]` sets its options, and a reload changes
  /// them.
  [[nodiscard]] PerWorker<Backend> backend(const std::string& name, const Codec& codec,
                                           const BackendOptions& defaults = {});

  /// The same for a client of a protocol, such as `mt::http::Client`. The section also has its own options.
  template <detail::frame::ConfigurableClient T>
  [[nodiscard]] PerWorker<T> client(const std::string& name, const typename T::Options& defaults = {}) {
    const auto options = [current = add_client(name, detail::frame::ClientKind::of<T>(), defaults)] {
      return std::any_cast<typename T::Options>(current());
    };
    const PerWorker<T> made = per_worker([=] { return T(options()); });
    add_first_reload_step([=] { made->configure(options()).value(); });
    return made;
  }

  /// Declares `name` in the config file's `[app]` section, and a flag of that name with `-` for `_`. `check`
  /// says what is wrong with a value that is given, or returns an empty string. A value that it faults is
  /// refused as a malformed one is, at a start or a reload.
  template <class T>
  [[nodiscard]] Setting<T> setting(std::string_view name, std::type_identity_t<T> fallback,
                                   std::string help = {},
                                   std::function<std::string(const std::type_identity_t<T>&)> check = {}) {
    std::size_t slot = 0;
    if constexpr (detail::frame::SettingType<T>) {  // Else Setting's assertion is the only error.
      using detail::frame::SettingValue;
      const auto find_flaw = [check = std::move(check)](const SettingValue& value) {
        return check ? check(std::get<T>(value)) : std::string();
      };
      slot = add_setting(name, SettingValue(std::in_place_type<T>, std::move(fallback)), std::move(help),
                         find_flaw);
    }
    return {blueprint_.get(), slot};
  }

  /// A text setting that is never printed, such as a password. It is empty unless it is set.
  [[nodiscard]] Setting<std::string> secret(std::string_view name, std::string help = {});

  /// Changes what a key is when nothing else sets it: `set_default("timeouts.request",
  /// "80ms")`. A listener's key exists once something serves it.
  void set_default(std::string_view key, std::string_view value);

  /// Takes over the process and its signals until it is told to stop. It also heeds the `MT_*` and `OTEL_*`
  /// variables. Returns the exit code: 0 after a stop, 1 if it cannot start, 2 for bad flags or a bad config
  /// file.
  [[nodiscard]] int run();

  /// Starts it on threads of its own, and returns once it serves. It leaves signals and the environment
  /// alone, and takes no `--mode processes`. If it cannot start, it throws `std::runtime_error` with the
  /// cause. This and the next two park a micro-thread, or block a plain thread; no worker may call them.
  void start();
  /// What `SIGHUP` does. Returns once every worker has the settings and has run `on_reload`. For a bad config
  /// file it throws `std::runtime_error`, and nothing changes.
  void reload();
  /// What `SIGTERM` does. Returns once every worker has ended.
  void stop();

  /// A listener's first address, with the port that the kernel chose; "admin" is one too. Ask once the server
  /// has started.
  [[nodiscard]] Endpoint address(std::string_view listener = "main") const;
  /// One for each worker, once the server has started. Any thread may ask.
  [[nodiscard]] std::vector<WorkerStats> stats() const;

 private:
  friend class detail::frame::Simulated;

  std::size_t add_state(std::function<std::shared_ptr<void>()> make);
  std::size_t add_setting(std::string_view name, detail::frame::SettingValue fallback, std::string help,
                          std::function<std::string(const detail::frame::SettingValue&)> find_flaw);
  /// Gives a function for the options that are in force.
  std::function<std::any()> add_client(const std::string& name, detail::frame::ClientKind kind,
                                       const std::any& defaults);
  void add_first_reload_step(std::function<void()> step);
  detail::frame::Blueprint& describe();

  std::unique_ptr<detail::frame::Blueprint> blueprint_;
  std::unique_ptr<detail::frame::Embedded> embedded_;
};

}  // namespace mt
