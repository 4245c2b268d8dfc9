// poll, select, epoll_wait and their kin. Every answer is libc's own, from a call with a timeout of zero;
// the scheduler only says when to ask again.

#include <micro_thread/hook/internal/waiting.h>
#include <sys/time.h>

#include <climits>
#include <fstream>
#include <string>
#include <vector>

namespace mt::detail::hook {
namespace {

constexpr timespec at_once{};
// A mask is the whole thread's, so it holds only while libc is asked. The signals that it lets in wait so
// long.
constexpr Duration signal_period = std::chrono::milliseconds(10);

Deadline limit_of(int timeout_ms) noexcept {
  return timeout_ms < 0 ? Deadline::never() : std::chrono::milliseconds(timeout_ms);
}

Deadline limit_of(const timespec* timeout) noexcept {
  return timeout != nullptr ? to_duration(*timeout) : Deadline::never();
}

/// Whether it is sound, and not zero.
bool allows_waiting(const timespec* timeout) noexcept {
  return timeout == nullptr || (is_valid(*timeout) && (timeout->tv_sec != 0 || timeout->tv_nsec != 0));
}

/// `poll`'s answer once some of its descriptors have been closed, whatever their numbers mean now.
int report_closed(std::span<pollfd> entries, std::span<const OpenFile> files) noexcept {
  int count = 0;
  for (std::size_t place = 0; place < entries.size(); ++place) {
    pollfd& entry = entries[place];
    entry.revents = files[place].is_lost() ? short{POLLNVAL} : events_now(entry.fd, entry.events);
    count += entry.revents != 0 ? 1 : 0;
  }
  return count;
}

/// `wanted` is `poll`'s own argument if it is not const. The other calls fail if a descriptor is closed.
template <class Entry, class Ask>
int await_answer(const char* call, std::span<Entry> wanted, Deadline limit, const sigset_t* mask,
                 Ask ask) try {
  return keeping_errno([&] {
    std::vector<OpenFile> files;
    for (Waiting waiting(call);;) {
      const int count = ask();
      if (count != 0 || limit.passed()) return count;
      files.reserve(wanted.size());
      while (files.size() < wanted.size()) files.emplace_back(wanted[files.size()].fd);
      const int stopped =
          waiting.park(wanted, mask != nullptr ? std::min<Deadline>(limit, signal_period) : limit);
      if (stopped != 0 && stopped != EBADF) return fail_with(stopped);
      if (std::ranges::none_of(files, &OpenFile::is_lost)) continue;
      if constexpr (std::is_const_v<Entry>) {
        return fail_with(EBADF);
      } else {
        return report_closed(wanted, files);
      }
    }
  });
} catch (const std::bad_alloc&) {
  return fail_with(ENOMEM);
}

/// For the calls that take nothing from their descriptors: endless input must not outlast a deadline.
template <class Entry, class Ask>
int await_readiness(const char* call, std::span<Entry> wanted, Deadline limit, const sigset_t* mask,
                    Ask ask) {
  const int stopped = interruption();
  const int count = await_answer(call, wanted, limit, mask, ask);
  return stopped != 0 && count > 0 ? give_up(stopped) : count;
}

template <class Ask>
int await_epoll(int epoll, Deadline limit, const sigset_t* mask, Ask ask) {
  if (DescriptorWait(epoll, POLLIN, "epoll_wait").is_cut_short()) return -1;
  const pollfd wanted{epoll, POLLIN, 0};
  return await_answer("epoll_wait", std::span(&wanted, 1), limit, mask, ask);
}

/// The kernel looks no further than its own table, and callers that pass their limit as the count rely on it.
int bits_in_use(int count) {
  if (count <= FD_SETSIZE) return count;
  std::ifstream status("/proc/thread-self/status");
  for (std::string word; status >> word && word != "FDSize:";) continue;
  int table = 0;
  return status >> table ? std::min(count, table) : count;
}

/// What a `select` asks for. Each call of libc's overwrites that.
class Selection {
 public:
  Selection(int count, fd_set* readable, fd_set* writable, fd_set* urgent)
      : sets_{{{readable, POLLIN}, {writable, POLLOUT}, {urgent, POLLPRI}}} {
    count = bits_in_use(count);
    for (int fd = 0; fd < count; ++fd) {
      int events = 0;
      for (const Set& set : sets_) events |= set.has(fd) ? set.event : 0;
      if (events != 0) wanted.push_back({fd, static_cast<short>(events), 0});
    }
  }

  void restore() const noexcept {
    for (const pollfd& entry : wanted) {
      for (const Set& set : sets_) {
        if ((entry.events & set.event) != 0) set.word(entry.fd) |= Set::bit(entry.fd);
      }
    }
  }

  std::vector<pollfd> wanted;

 private:
  // Not FD_SET, as a caller's set may be longer than an fd_set.
  struct Set {
    static unsigned long bit(int fd) noexcept { return 1UL << (fd % NFDBITS); }
    unsigned long& word(int fd) const noexcept {
      return reinterpret_cast<unsigned long*>(bits)[fd / NFDBITS];
    }
    bool has(int fd) const noexcept { return bits != nullptr && (word(fd) & bit(fd)) != 0; }

    fd_set* bits;
    int event;
  };

  std::array<Set, 3> sets_;
};

int parking_select(int count, fd_set* readable, fd_set* writable, fd_set* urgent, Deadline limit,
                   const sigset_t* mask) try {
  const Selection selection(count, readable, writable, urgent);
  const int ready = await_readiness("select", std::span(selection.wanted), limit, mask, [&] {
    selection.restore();
    return libc().pselect(count, readable, writable, urgent, &at_once, mask);
  });
  if (ready < 0) selection.restore();
  return ready;
} catch (const std::bad_alloc&) {
  return fail_with(ENOMEM);
}

}  // namespace

extern "C" {

int poll(pollfd* entries, nfds_t count, int timeout) {
  if (!is_on() || timeout == 0) return libc().poll(entries, count, timeout);
  return await_readiness("poll", std::span(entries, count), limit_of(timeout), nullptr,
                         [&] { return libc().poll(entries, count, 0); });
}

int ppoll(pollfd* entries, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  if (!is_on() || !allows_waiting(timeout)) return libc().ppoll(entries, count, timeout, mask);
  return await_readiness("poll", std::span(entries, count), limit_of(timeout), mask,
                         [&] { return libc().ppoll(entries, count, &at_once, mask); });
}

int select(int count, fd_set* readable, fd_set* writable, fd_set* urgent, timeval* timeout) {
  if (!is_on() ||
      (timeout != nullptr && (timeout->tv_sec < 0 || timeout->tv_usec < 0 || !timerisset(timeout))))
    return libc().select(count, readable, writable, urgent, timeout);
  Deadline limit;
  if (timeout != nullptr) {
    limit = saturating_add(Deadline(std::chrono::seconds(timeout->tv_sec)).time(),
                           saturate(std::chrono::microseconds(timeout->tv_usec)));
  }
  const int ready =
      keeping_errno([&] { return parking_select(count, readable, writable, urgent, limit, nullptr); });
  if (timeout != nullptr && !limit.is_never()) {
    const timespec left = to_timespec(limit.remaining());
    *timeout = {left.tv_sec, left.tv_nsec / 1000};
  }
  return ready;
}

int pselect(int count, fd_set* readable, fd_set* writable, fd_set* urgent, const timespec* timeout,
            const sigset_t* mask) {
  if (!is_on() || !allows_waiting(timeout))
    return libc().pselect(count, readable, writable, urgent, timeout, mask);
  return keeping_errno(
      [&] { return parking_select(count, readable, writable, urgent, limit_of(timeout), mask); });
}

int epoll_wait(int epoll, epoll_event* events, int room, int timeout) {
  if (timeout == 0 || !is_on()) return libc().epoll_wait(epoll, events, room, timeout);
  return await_epoll(epoll, limit_of(timeout), nullptr,
                     [&] { return libc().epoll_wait(epoll, events, room, 0); });
}

// With a timeout of zero, epoll_pwait takes no signal, so an empty ppoll does.
int epoll_pwait2(int epoll, epoll_event* events, int room, const timespec* timeout, const sigset_t* mask) {
  if (!is_on() || !allows_waiting(timeout)) return libc().epoll_pwait2(epoll, events, room, timeout, mask);
  return await_epoll(epoll, limit_of(timeout), mask, [&] {
    const int count = libc().epoll_wait(epoll, events, room, 0);
    return count == 0 && mask != nullptr ? libc().ppoll(nullptr, 0, &at_once, mask) : count;
  });
}

int epoll_pwait(int epoll, epoll_event* events, int room, int timeout, const sigset_t* mask) {
  if (timeout == 0 || !is_on()) return libc().epoll_pwait(epoll, events, room, timeout, mask);
  const timespec span = to_timespec(std::chrono::milliseconds(timeout));
  return epoll_pwait2(epoll, events, room, timeout < 0 ? nullptr : &span, mask);
}

}  // extern "C"

}  // namespace mt::detail::hook
