// A server that tells about itself and misbehaves on request. It echoes any frame that is not a command.

#include <fmt/ranges.h>
#include <sched.h>
#include <sync_frame/sync_frame.h>
#include <unistd.h>

#include <csignal>
#include <future>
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

/// What a program that this thread starts prints.
std::string output_of(const char* command) {
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(::popen(command, "r"), ::pclose);  // NOLINT(cert-env33-c)
  std::array<char, 256> text{};
  return {text.data(), std::fread(text.data(), 1, text.size(), pipe.get())};
}

std::string blocked_in_children() {
  const auto look = [] { return output_of("exec grep SigBlk /proc/self/status"); };
  const auto threads = mt::SchedulerThreads::start({.count = 1}).value();
  return look() + mt::offload(look).value() + threads.run_on(0, look).value();
}

[[gnu::noinline]] int overflow_the_stack(int depth) {  // NOLINT(misc-no-recursion)
  const std::array<volatile int, 256> frame{depth};
  return depth < 0 ? 0 : overflow_the_stack(depth + 1) + frame[0];
}

void die(std::string_view how) {
  for (int line = 0; line < 20; ++line) mt::log::info("line {}", line);
  mt::log::error("the last words");
  if (how == "abort") std::abort();
  if (how == "exit") std::exit(3);  // NOLINT(concurrency-mt-unsafe)
  if (how == "overflow") overflow_the_stack(0);
  (void)std::raise(SIGSEGV);
}

std::string obey(std::string_view command) {
  if (command == "masks") return blocked_in_children();
  if (command.starts_with("run ")) return output_of(std::string(command.substr(4)).c_str());
  if (command.starts_with("die by ")) die(command.substr(7));
  if (command.starts_with("sleep ")) {
    mt::log::info("sleeping");
    mt::sleep(std::stoi(std::string(command.substr(6))) * 1ms).value();
  }
  if (command == "chatter") {
    for (int line = 0; line < 10'000; ++line) mt::log::info("line {:>100}", line);
  }
  if (command == "fields")
    mt::log::info(
        "paid {}",
        {{"order", "a \"b\"\n"}, {"cents", 1250}, {"gift", true}, {"level", 0.5}, {"odd key", NAN}});
  if (command == "thread's cpus") return std::async(std::launch::async, allowed_cpus).get();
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

  if (exists("count-in-main")) {
    mt::Counter("probe_words_total", "Words", {{"word", "main"}}).add(5);
    mt::Gauge("probe_version", "Version").set(3);
  }

  mt::App app(argc, argv);
  if (exists("has-secrets")) {
    std::ignore = app.secret("seal");
    std::ignore = app.setting<std::string>("db_password", "");
    std::ignore = app.setting<std::string>("upstream", "");
    std::ignore = app.setting<std::int64_t>("pin_code", 0);
  }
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
