#include "hook/stage.h"
#include "support/peers.h"

ALIKE_TEST(Connections, ConnectAndAcceptLeaveBothSocketsBlocking) {
  const Bound listener;
  const mt::UniqueFd client = new_socket();
  NOTE(listener.call_from(new_socket()));
  NOTE(::accept(listener.fd.get(), nullptr, nullptr));
  ::listen(listener.fd.get(), 8);
  NOTE(::accept4(listener.fd.get(), nullptr, nullptr, 1));
  stage.later([&] { EXPECT_EQ(listener.call_from(client), 0); });
  const mt::UniqueFd accepted(NOTE(::accept4(listener.fd.get(), nullptr, nullptr, SOCK_CLOEXEC)));
  stage.join();
  NOTE(listener.call_from(client));
  NOTE(::accept(client.get(), nullptr, nullptr));
  for (const int fd : {listener.fd.get(), client.get(), accepted.get()}) {
    NOTE(::fcntl(fd, F_GETFL));
    NOTE(::fcntl(fd, F_GETFD));
  }
  set_timeout(listener.fd.get(), SO_RCVTIMEO, 10ms);
  NOTE(::accept(listener.fd.get(), nullptr, nullptr));
  NOTE(listener.call_from(new_socket(SOCK_STREAM | SOCK_NONBLOCK)));
}

ALIKE_TEST(Connections, AFullBacklogTimesOutOrClears) {
  for (const mt::Endpoint& address : {any_port(), abstract_address()}) {
    const Bound listener(SOCK_STREAM, address);
    ::listen(listener.fd.get(), 0);
    const mt::UniqueFd first = new_socket(SOCK_STREAM, address.family());
    const mt::UniqueFd second = new_socket(SOCK_STREAM, address.family());
    NOTE(listener.call_from(first));
    pollfd queued{listener.fd.get(), POLLIN, 0};
    NOTE(::poll(&queued, 1, -1));
    set_timeout(second.get(), SO_SNDTIMEO, 10ms);
    NOTE(listener.call_from(second));
    NOTE(listener.call_from(second));
    set_timeout(second.get(), SO_SNDTIMEO, 0s);
    stage.later([&] { ::close(::accept(listener.fd.get(), nullptr, nullptr)); });
    NOTE(listener.call_from(second));
    stage.join();
  }
}

REAL_TEST(Connections, NoThreadThatSharesAListenerIsLeftBlocking) {
  const Bound listener;
  ::listen(listener.fd.get(), 8);
  std::atomic<int> accepted{0};
  std::vector<std::jthread> acceptors;
  for (int i = 0; i < 3; ++i) {
    acceptors.emplace_back([&] {
      mt::run([&] {
        const mt::HookScope hooks;
        while (accepted < 300) {
          const mt::DeadlineScope look_again(20ms);
          if (mt::UniqueFd(::accept(listener.fd.get(), nullptr, nullptr))) ++accepted;
        }
      });
    });
  }
  for (int i = 0; i < 300; ++i) {
    ASSERT_EQ(listener.call_from(new_socket()), 0);
    while (accepted <= i) std::this_thread::yield();
  }
}
