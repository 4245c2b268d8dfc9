#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "overlap.h"

namespace servers {
namespace {

/// A TLS client on a blocking socket, whose peer is the test.
class SslReader {
 public:
  SslReader() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    own_.reset(ends[0]);
    peer.reset(ends[1]);
    SSL_set_fd(ssl_.get(), own_.get());
    SSL_set_connect_state(ssl_.get());
  }

  /// Gives what `SSL_get_error` says, after `pause`.
  int read(mt::Duration pause = {}) {
    char byte = 0;
    const int result = SSL_read(ssl_.get(), &byte, 1);
    if (pause != mt::Duration()) mt::sleep(pause).value();
    return SSL_get_error(ssl_.get(), result);
  }
  void give_up_after(std::chrono::microseconds span) const {
    const timeval time{0, span.count()};
    ::setsockopt(own_.get(), SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time);
  }

  mt::UniqueFd peer;

 private:
  mt::UniqueFd own_;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_{SSL_new(context_.get()), SSL_free};
};

TEST(OpenSsl, OfTwoInSslReadEachGetsItsOwnError) {
  mt::run([] {
    const mt::HookScope hooks;
    SslReader waiting;
    SslReader failing;
    waiting.give_up_after(50ms);
    const auto wait = [&] {
      EXPECT_EQ(waiting.read(), SSL_ERROR_WANT_READ);
      EXPECT_EQ(ERR_peek_error(), 0);
      ERR_clear_error();
    };
    const auto fail = [&] {
      EXPECT_EQ(::write(failing.peer.get(), "no TLS at all", 13), 13);
      EXPECT_EQ(failing.read(100ms), SSL_ERROR_SSL);
      EXPECT_EQ(ERR_GET_REASON(ERR_peek_error()), SSL_R_WRONG_VERSION_NUMBER);
    };
    mt::exec_all_task(wait, fail);
    EXPECT_EQ(ERR_peek_error(), 0);
  });
}

TEST(OpenSsl, AnErrorDoesNotPassFromOneScopeToTheNext) {
  mt::run([] {
    const auto leave_an_error = [] {
      const mt::HookScope hooks;
      EXPECT_EQ(ERR_peek_error(), 0);
      ERR_raise(ERR_LIB_SSL, ERR_R_INTERNAL_ERROR);
    };
    mt::exec_all_task(leave_an_error, leave_an_error);
  });
}

TEST(OpenSsl, ErrorsComeBackWholeAndInOrder) {
  mt::run([] {
    const mt::HookScope hooks;
    mt::exec_all_task(std::views::iota(1, 4), [](int number) {
      ERR_raise(ERR_LIB_SYS, number);
      ERR_raise_data(ERR_LIB_SSL, ERR_R_INTERNAL_ERROR, "100%% %d", number);
      const unsigned long first = ERR_peek_error();
      const unsigned long second = ERR_peek_last_error();
      mt::yield();
      EXPECT_EQ(ERR_get_error(), first);
      const char* file = nullptr;
      const char* data = nullptr;
      EXPECT_EQ(ERR_get_error_all(&file, nullptr, nullptr, &data, nullptr), second);
      EXPECT_STREQ(file, __FILE__);
      EXPECT_EQ(data, fmt::format("100% {}", number));
      EXPECT_EQ(ERR_get_error(), 0);
    });
  });
}

}  // namespace
}  // namespace servers
