#pragma once

// Plays one script twice: on plain threads with libc, and on hooked micro-threads. The second has only one
// thread, so it would hang if a call blocked.

#include <fcntl.h>
#include <micro_thread/hook/hook.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/uio.h>

#include <cstring>
#include <functional>

#include "support/test.h"

using Transcript = std::vector<std::string>;

class Stage {
 public:
  explicit Stage(bool hooked) : hooked_(hooked) {}

  /// Runs `part` beside the script, after a pause that makes the script wait.
  void later(std::function<void()> part) {
    auto body = [part = std::move(part)] {
      ::usleep(10'000);
      part();
    };
    if (hooked_) {
      tasks_.push_back(start(body));
    } else {
      threads_.emplace_back(body);
    }
  }

  void join() {
    for (mt::Task<>& task : tasks_) task.join();
    tasks_.clear();
    threads_.clear();
  }

  /// Records what `call` returns, and the `errno` that it leaves.
  template <class Call>
  auto record(std::string_view what, Call call) {
    errno = EDOM;
    const auto result = call();
    const char* const error = ::strerrorname_np(errno);
    transcript.push_back(fmt::format("{} = {} {}", what, result, error != nullptr ? error : "0"));
    return result;
  }

  Transcript transcript;

 private:
  bool hooked_;
  std::vector<mt::Task<>> tasks_;
  std::vector<std::jthread> threads_;
};

#define NOTE(...) stage.record(#__VA_ARGS__, [&] { return __VA_ARGS__; })

inline Transcript play(mt::FunctionRef<void(Stage&)> script, bool hooked) {
  const mt::HookScope hooks(hooked);
  Stage stage(hooked);
  script(stage);
  stage.join();
  return stage.transcript;
}

#define ALIKE_TEST(suite, name)                                                         \
  static void suite##_##name##_script(Stage& stage);                                    \
  REAL_TEST(suite, name) {                                                              \
    const Transcript plain = play(suite##_##name##_script, false);                      \
    EXPECT_THAT(play(suite##_##name##_script, true), testing::ElementsAreArray(plain)); \
  }                                                                                     \
  static void suite##_##name##_script(Stage& stage)

#define EXPECT_ERRNO(call, number)    \
  do {                                \
    const auto returned = (call);     \
    const int left = errno;           \
    EXPECT_EQ(returned, -1) << #call; \
    EXPECT_EQ(left, number) << #call; \
  } while (false)

inline mt::UniqueFd new_socket(int type = SOCK_STREAM, int family = AF_INET) {
  return mt::UniqueFd(::socket(family, type, 0));
}

inline void set_timeout(int fd, int option, std::chrono::microseconds span) {
  const timeval time{span / 1s, (span % 1s).count()};
  ::setsockopt(fd, SOL_SOCKET, option, &time, sizeof time);
}

/// A blocking socket on a free port.
struct Bound {
  explicit Bound(int type = SOCK_STREAM,
                 const mt::Endpoint& wanted = mt::Endpoint::parse("127.0.0.1:0").value())
      : fd(new_socket(type, wanted.family())) {
    sockaddr_storage name{};
    socklen_t size = sizeof name;
    EXPECT_EQ(::bind(fd.get(), wanted.data(), wanted.size()), 0);
    ::getsockname(fd.get(), reinterpret_cast<sockaddr*>(&name), &size);
    address = mt::Endpoint(reinterpret_cast<sockaddr*>(&name), size);
  }

  int call_from(const mt::UniqueFd& client) const {
    return ::connect(client.get(), address.data(), address.size());
  }

  mt::UniqueFd fd;
  mt::Endpoint address;
};

enum class Link { tcp, unix_stream, unix_packets, pipe, fifo };

/// Two blocking descriptors. What `out` writes, `in` reads.
struct Pair {
  explicit Pair(Link link) {
    int ends[2] = {-1, -1};
    if (link == Link::tcp) {
      const Bound listener;
      ::listen(listener.fd.get(), 1);
      mt::UniqueFd client = new_socket();
      listener.call_from(client);
      ends[0] = ::accept(listener.fd.get(), nullptr, nullptr);
      ends[1] = client.release();
      const int on = 1;
      for (const int fd : ends) ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    } else if (link == Link::pipe) {
      EXPECT_EQ(::pipe(ends), 0);
    } else if (link == Link::fifo) {
      const std::string path = fmt::format("{}mt-fifo-{}", testing::TempDir(), ::getpid());
      EXPECT_EQ(::mkfifo(path.c_str(), 0600), 0);
      ends[0] = ::open(path.c_str(), O_RDONLY | O_NONBLOCK);
      ends[1] = ::open(path.c_str(), O_WRONLY);
      ::fcntl(ends[0], F_SETFL, 0);
      ::unlink(path.c_str());
    } else {
      ::socketpair(AF_UNIX, link == Link::unix_stream ? SOCK_STREAM : SOCK_SEQPACKET, 0, ends);
    }
    owned_in.reset(in = ends[0]);
    owned_out.reset(out = ends[1]);
  }

  void say(std::string_view text) const { EXPECT_EQ(::write(out, text.data(), text.size()), text.size()); }

  int in;
  int out;
  mt::UniqueFd owned_in;
  mt::UniqueFd owned_out;
};

inline std::string read_to_end(int fd) {
  std::string all;
  std::string block(30'000, '\0');
  for (ssize_t size = 0; (size = ::read(fd, block.data(), block.size())) > 0;)
    all.append(block, 0, static_cast<std::size_t>(size));
  return all;
}

/// More than any kernel buffer here holds, with no short period.
inline const std::string& large_text() {
  static const std::string text = [] {
    std::string all;
    for (int number = 0; all.size() < 12'000'000; ++number) all += std::to_string(number);
    return all;
  }();
  return text;
}
