// Random calls on the two ends of a connection give the same transcript with and without the hooks.

#include <rapidcheck.h>

#include <csignal>

#include "hook/stage.h"

namespace {

void take_step(Stage& stage, const Pair& pair, Link link, unsigned step) {
  const auto choose = [&](unsigned count) { return std::exchange(step, step / count) % count; };
  const unsigned kind = choose(12);
  const int fd = choose(2) == 0 ? pair.in : pair.out;
  // How much of a large write TCP takes depends on its timing.
  const std::size_t size =
      std::array<std::size_t, 4>{0, 1, 10, link == Link::tcp ? 100U : 150'000U}[choose(4)];
  const int flags =
      std::array{0, 0, +MSG_DONTWAIT, +MSG_PEEK, +MSG_WAITALL, MSG_WAITALL | MSG_PEEK}[choose(6)];
  std::string bytes(size, '.');
  pollfd entry{fd, static_cast<short>(choose(2) == 0 ? POLLIN : POLLOUT | POLLRDHUP), 0};
  fd_set readable{};
  FD_SET(fd, &readable);
  timeval timeout{0, 500};
  iovec pieces[] = {{bytes.data(), size / 2}, {bytes.data() + size / 2, size - size / 2}};
  switch (kind) {
    case 0: NOTE(::read(fd, bytes.data(), size)); break;
    case 1: NOTE(::readv(fd, pieces, 2)); break;
    case 2:
    case 3: NOTE(::recv(fd, bytes.data(), size, flags)); break;
    case 4: NOTE(::write(fd, large_text().data() + step % 1000, size)); break;
    case 5: NOTE(::writev(fd, pieces, 2)); break;
    case 6:
    case 7: NOTE(::send(fd, large_text().data() + step % 1000, size, flags & MSG_DONTWAIT)); break;
    case 8: NOTE(::poll(&entry, 1, 1) * 1000 + entry.revents); break;
    case 9: NOTE(::select(fd + 1, &readable, nullptr, nullptr, &timeout)); break;
    case 10: NOTE(::fcntl(fd, F_SETFL, choose(3) == 0 ? O_NONBLOCK : 0)); break;
    default: NOTE(choose(3) == 0 ? ::shutdown(fd, SHUT_WR) : ::fcntl(fd, F_GETFL));
  }
  NOTE(std::hash<std::string>()(bytes));
}

}  // namespace

REAL_TEST(HookProperty, AnySequenceOfCallsGivesLibcsResults) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_TRUE(rc::check([] {
    const Link link = *rc::gen::element(Link::tcp, Link::unix_stream, Link::unix_packets);
    const auto steps = *rc::gen::container<std::vector<unsigned>>(
        25, rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, 100'000'000U)));
    const auto script = [&](Stage& stage) {
      const Pair pair(link);
      for (const int fd : {pair.in, pair.out}) {
        for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) set_timeout(fd, option, 1ms);
      }
      for (const unsigned step : steps) take_step(stage, pair, link, step);
    };
    RC_ASSERT(play(script, true) == play(script, false));
  }));
  std::signal(SIGPIPE, before);
}
