#include <micro_thread/classic/internal/convert.h>
#include <micro_thread/classic/mt_api.h>
#include <micro_thread/net/internal/bare_io.h>
#include <micro_thread/net/internal/wait_events.h>

#include <cerrno>

namespace NS_MICRO_THREAD {
namespace {

namespace bare = mt::detail::bare;
using mt::detail::deadline_from_ms;

struct Codes {
  int timeout;
  int error;
};
constexpr Codes reading{.timeout = -2, .error = -3};
constexpr Codes writing{.timeout = -3, .error = -2};

ssize_t code_of(const mt::Result<std::size_t>& result, Codes codes) noexcept {
  if (result) return static_cast<ssize_t>(*result);
  mt::detail::set_errno(result.error());
  return result.error() == mt::Errc::timed_out ? codes.timeout : codes.error;
}

int invalid(Codes codes) noexcept {
  errno = EINVAL;
  return codes.error;
}

}  // namespace

ssize_t mt_read(int fd, void* buf, size_t nbyte, int timeout) {
  return code_of(bare::read(fd, {static_cast<char*>(buf), nbyte}, deadline_from_ms(timeout)), reading);
}

ssize_t mt_recv(int fd, void* buf, int len, int flags, int timeout) {
  return mt_recvfrom(fd, buf, len, flags, nullptr, nullptr, timeout);
}

int mt_recvfrom(int fd, void* buf, int len, int flags, sockaddr* from, socklen_t* fromlen, int timeout) {
  if (len < 0) return invalid(reading);
  const std::span into(static_cast<char*>(buf), static_cast<std::size_t>(len));
  return static_cast<int>(
      code_of(bare::recvfrom(fd, into, flags, from, fromlen, deadline_from_ms(timeout)), reading));
}

ssize_t mt_write(int fd, const void* buf, size_t nbyte, int timeout) {
  return code_of(bare::write_all(fd, {static_cast<const char*>(buf), nbyte}, deadline_from_ms(timeout)),
                 writing);
}

ssize_t mt_send(int fd, const void* buf, size_t nbyte, int flags, int timeout) {
  return code_of(bare::send_all(fd, {static_cast<const char*>(buf), nbyte}, flags, deadline_from_ms(timeout)),
                 writing);
}

int mt_sendto(int fd, const void* buf, int len, int flags, const sockaddr* to, int tolen, int timeout) {
  if (len < 0 || tolen < 0) return invalid(writing);
  const std::string_view bytes(static_cast<const char*>(buf), static_cast<std::size_t>(len));
  return static_cast<int>(code_of(
      bare::sendto(fd, bytes, flags, to, static_cast<socklen_t>(tolen), deadline_from_ms(timeout)), writing));
}

int mt_connect(int fd, const sockaddr* addr, int addrlen, int timeout) {
  if (addrlen < 0) return invalid(writing);
  return static_cast<int>(
      code_of(bare::connect(fd, addr, static_cast<socklen_t>(addrlen), deadline_from_ms(timeout)), writing));
}

int mt_accept(int fd, sockaddr* addr, socklen_t* addrlen, int timeout) {
  return static_cast<int>(code_of(bare::accept(fd, addr, addrlen, deadline_from_ms(timeout)), writing));
}

int mt_wait_events(int fd, int events, int timeout) {
  const auto found = mt::detail::wait_events(fd, static_cast<std::uint32_t>(events),
                                             deadline_from_ms(timeout), "mt_wait_events");
  return static_cast<int>(code_of(found, {.timeout = 0, .error = 0}));
}

}  // namespace NS_MICRO_THREAD
