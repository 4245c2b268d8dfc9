#include <micro_thread/testing/internal/last_words.h>

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] void __sanitizer_set_death_callback(void (*callback)());

namespace mt::detail {
namespace {

constinit std::atomic<bool> is_playing{false};
constinit std::atomic<std::uint64_t> current_seed{0};
constinit std::array<struct sigaction, NSIG> earlier{};

void say_seed() noexcept {
  if (!is_playing.exchange(false)) return;
  std::array<char, 64> line{};
  const char* end = fmt::format_to(line.data(), "replay it with MT_TEST_SEED={}\n", current_seed.load());
  [[maybe_unused]] const auto written =
      ::write(STDERR_FILENO, line.data(), static_cast<std::size_t>(end - line.data()));
}

// A fault comes again by itself, and then finds the earlier handler.
void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  say_seed();
  ::sigaction(signal, &earlier[static_cast<std::size_t>(signal)], nullptr);
  if (info->si_code <= 0) (void)::raise(signal);
}

bool install() noexcept {
  struct sigaction action{};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    ::sigaction(signal, &action, &earlier[static_cast<std::size_t>(signal)]);
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(say_seed);
  return true;
}

}  // namespace

LastWords::LastWords(std::uint64_t seed) {
  [[maybe_unused]] static const bool installed = install();
  current_seed = seed;
  is_playing = true;
}

LastWords::~LastWords() { is_playing = false; }

}  // namespace mt::detail
