#include <sync_frame/internal/serve/client_connection.h>

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace mt::detail::frame {

int queued(const Stream& stream, unsigned long queue) noexcept {
  int bytes = 0;
  return ::ioctl(stream.fd(), queue, &bytes) == 0 ? bytes : 0;
}

bool is_delivered(const Stream& stream) noexcept {
  return stream.peer().family() == AF_UNIX || queued(stream, SIOCOUTQ) == 0;
}

}  // namespace mt::detail::frame
