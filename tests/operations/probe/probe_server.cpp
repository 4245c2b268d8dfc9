// A server that tells about itself and misbehaves on request. It echoes any frame that is not a command.

#include <fmt/ranges.h>
#include <sched.h>
#include <sync_frame/sync_frame.h>
#include <unistd.h>

#include <thread>

using namespace std::chrono_literals;

namespace {

[[noreturn]] void block_thread() {
  while (true) ::pause();
}

[[noreturn, gnu::noinline]] void spin_for_ever() {
  for (std::atomic<unsigned> turns{0};;) ++turns;
}

std::string relay(std::string_view address) {
  thread_local const mt::Backend backend({.framing = mt::framing::u32_be()},
                                         {.name = "relay", .addresses = {std::string(address)}});
  return std::string(backend.call(mt::framing::u32_be().encode("hello").value()).value().view());
}

std::string allowed_cpus() {
  cpu_set_t set;
  ::sched_getaffinity(0, sizeof set, &set);
  std::vector<std::size_t> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return fmt::format("{}", fmt::join(cpus, " "));
}

std::string obey(std::string_view command) {
  if (command == "pid") return std::to_string(::getpid());
  if (command == "index") return std::to_string(mt::this_worker::index());
  if (command == "count") return std::to_string(mt::this_worker::count());
  if (command == "cpus") return allowed_cpus();
  if (command == "crash") ::_exit(3);
  if (command == "hang") {
    mt::log::info("hanging");
    block_thread();
  }
  if (command == "spin") spin_for_ever();
  if (command == "branch") mt::exec_all_task([] {}, [] { mt::sleep(30ms).value(); });
  if (command.starts_with("relay ")) return relay(command.substr(6));
  if (command.starts_with("as ")) mt::spawn([] { obey("stall"); }, {.name = command.substr(3)})->join();
  if (command.starts_with("count "))
    mt::Counter("probe_words_total", "Words", {{"word", std::string(command.substr(6))}}).add();
  if (command == "hold") {  // Until a while into the drain.
    mt::log::info("holding");
    mt::this_worker::wait_for_stop().value();
    mt::sleep(100ms).value();
    return "held";
  }
  if (command == "stall") {
    mt::log::info("stalling");
    mt::sleep_until(mt::Deadline::never()).value();
  }
  if (command.starts_with("nap ")) {  // With the whole thread, and then the rest of the command.
    mt::log::info("napping");
    std::this_thread::sleep_for(300ms);
    return obey(command.substr(4));
  }
  if (command.starts_with("ask ")) {  // Such as "ask 1 pid".
    const auto worker = static_cast<std::size_t>(command.at(4) - '0');
    return std::string(mt::this_worker::call(worker, command.substr(6)).value().view());
  }
  return std::string(command);
}

bool exists(const char* file) { return ::access(file, F_OK) == 0; }

}  // namespace

// Files in the working folder steer its start and its reloads.
int main(int argc, char** argv) {
  if (exists("start-a-thread")) std::thread(block_thread).detach();

  mt::App app(argc, argv);
  const auto greeting = app.setting<std::string>("greeting", "hello");
  const mt::Framing framing = mt::framing::u32_be();
  app.serve_tcp(framing, [=](mt::Request& request) {
    return framing.encode(request.body() == "greeting" ? greeting.get() : obey(request.body()));
  });
  const auto tell_pid = [](const mt::HttpRequest&) { return mt::HttpResponse{.body = obey("pid") + ";"}; };
  const auto big = [](const mt::HttpRequest& request) {
    mt::sleep(std::stoi(request.param("wait")) * 1ms).value();
    return mt::HttpResponse{.body = std::string(1'000'000, 'x')};
  };
  app.serve_http({{"GET", "/pid", tell_pid}, {"GET", "/big/{wait}", big}}, {.listener = "http"});
  app.set_default("listeners.http", "127.0.0.1:0");

  app.on_message(obey);
  app.on_start([] {
    if (exists("hang-at-start")) block_thread();
    for (int left = exists("log-at-start") ? 2000 : 0; left != 0; --left) mt::log::info("{} to go", left);
    if (exists("fail-to-start")) throw std::runtime_error("told to fail");
    if (exists("wait-to-start")) mt::log::info("waiting to start");
    while (exists("wait-to-start")) mt::sleep(2ms).value();
  });
  app.on_reload([=] {
    mt::log::info("the greeting is now {}", greeting.get());
    if (exists("stall-at-reload")) obey("stall");
  });
  if (exists("run-a-job")) {
    app.periodic_job(50ms, [] {
      mt::log::info("the job begins");
      while (exists("hold-the-job")) mt::sleep(2ms).value();
      mt::log::info("the job ends");
    });
  }
  app.on_stop([] { mt::log::info("on_stop ran"); });
  return app.run();
}
