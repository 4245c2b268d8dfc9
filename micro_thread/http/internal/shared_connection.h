#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/list.h>
#include <micro_thread/http/internal/mishap.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <memory>

namespace mt::detail::http {

class Lease;
class Pool;
class Pools;
struct Answer;
struct Call;
struct Route;

template <class T>
using Counted = boost::intrusive_ref_counter<T, boost::thread_unsafe_counter>;

/// A connection of either version, as the bounds on idle ones see it.
struct KeptConnection : Link<Pools> {
  /// Only while it is idle. False if its descriptor will close a little later.
  virtual bool close_idle() noexcept = 0;

  TimePoint idle_since;
  /// It has been used or idle, so the server may be closing it just now.
  bool may_be_stale = false;

 protected:
  ~KeptConnection() = default;
};

/// A connection that carries many requests at once: HTTP/2's, as far as a pool needs to know. It holds one of
/// that one's slots until it has closed.
class SharedConnection : public Counted<SharedConnection>, public KeptConnection, public Link<Pool> {
 public:
  SharedConnection(const SharedConnection&) = delete;
  SharedConnection& operator=(const SharedConnection&) = delete;
  virtual ~SharedConnection();

  /// How many requests it may carry at once. Zero for good once it is ending.
  [[nodiscard]] virtual std::size_t capacity() const noexcept = 0;
  /// It takes no more requests, and closes when those that it has end.
  virtual void retire() noexcept = 0;
  /// As `Exchange::run`.
  [[nodiscard]] virtual std::optional<Mishap> exchange(Lease&& lease, const Call& call,
                                                       const std::shared_ptr<const Route>& route,
                                                       TimePoint deadline, Answer& answer) = 0;

  [[nodiscard]] Pool& pool() const noexcept { return *pool_; }

 protected:
  explicit SharedConnection(Pool& pool) noexcept;
  [[nodiscard]] bool is_leased() const noexcept { return leases_ != 0; }

 private:
  friend class Pool;

  bool close_idle() noexcept final;

  boost::intrusive_ptr<Pool> pool_;
  std::size_t leases_ = 0;
  bool is_in_doubt_ = false;  // It was open when another of its pool was found dead.
};

}  // namespace mt::detail::http
