#pragma once

// Mailboxes, and the child processes at their other ends.

#include <sys/mman.h>

#include <csignal>
#include <random>

#include "support/process.h"
#include "support/test.h"

inline mt::ProcessMailbox make_mailbox(const mt::ProcessMailboxOptions& options = {}) {
  return mt::ProcessMailbox::create(options).value();
}

/// A mailbox with its receiver and one sender in this process.
struct BothEnds {
  explicit BothEnds(const mt::ProcessMailboxOptions& options = {}) : mailbox(make_mailbox(options)) {}

  mt::ProcessMailbox mailbox;
  mt::ProcessReceiver receiver = mailbox.open_receiver().value();
  mt::ProcessSender sender = mailbox.open_sender().value();
};

/// The next message's bytes, or why there is none.
inline std::string next_text(mt::ProcessReceiver& receiver) {
  const auto message = receiver.receive(10s);
  return message ? std::string(message->bytes()) : outcome(message);
}

/// The reply's bytes, or why there is none.
inline std::string reply_to(const mt::ProcessSender& sender, std::string_view bytes) {
  const auto reply = sender.call(bytes, 10s);
  return reply ? std::string(reply->view()) : outcome(reply);
}

/// Answers each call with its own bytes, until the mailbox closes.
inline void echo_calls(mt::ProcessReceiver& receiver) {
  while (auto message = receiver.receive()) {
    if (message->wants_reply()) message->reply(message->bytes()).value();
  }
}

/// Bytes that differ with `seed` and with their position.
inline std::string pattern(std::size_t size, std::size_t seed) {
  std::minstd_rand random(static_cast<unsigned>(seed + 1));
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// Runs `body` in a scheduler of another process, whose exit code tells of any failed expectation.
class Peer {
 public:
  explicit Peer(const std::function<void()>& body)
      : process_(mt::SchedulerProcesses::start(
                     [&](mt::ChildContext&) {
                       body();
                       return testing::Test::HasFailure() ? 1 : 0;
                     },
                     {.count = 1})
                     .value()) {}

  [[nodiscard]] bool passes() {
    const mt::ProcessEnd end = process_.wait(0, 30s).value();
    return end.signal == 0 && end.exit_code == 0;
  }
  [[nodiscard]] bool is_killed() { return process_.wait(0, 30s).value().signal == SIGKILL; }
  [[nodiscard]] pid_t pid() const { return process_.pid(0); }

  void kill() {
    ::kill(pid(), SIGKILL);
    EXPECT_TRUE(is_killed());
  }

 private:
  mt::SchedulerProcesses process_;
};

/// Two pages of bytes. Whoever copies them gets `Signal` on reaching the second. For a Peer only.
template <int Signal>
std::string_view bytes_that_raise() {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  auto* bytes = static_cast<char*>(
      ::mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::fill_n(bytes, 2 * page, '!');
  ::mprotect(bytes + page, page, PROT_NONE);
  (void)std::signal(SIGSEGV, [](int) { ::kill(::getpid(), Signal); });
  return {bytes, 2 * page};
}
