#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <memory>

/// The worker that the caller runs on. Outside any, these throw BadResult.
namespace mt::this_worker {

/// The worker's number, from 0 to `count() - 1`. A replacement has the number of the worker that it replaces.
[[nodiscard]] std::size_t index();
/// The number of workers.
[[nodiscard]] std::size_t count();

/// Parks until the worker begins to stop. A handler that runs for long, such as a stream's, can wait for this
/// to end early and cleanly.
[[nodiscard]] Result<void> wait_for_stop(Deadline deadline = {});

/// Sends bytes to the `App::on_message` function of a worker, which may be this one. It never waits, and
/// fails with `Errc::full` if that worker is too far behind.
[[nodiscard]] Result<void> try_send(std::size_t worker, std::string_view bytes);
/// Like `try_send`, but it waits for room.
[[nodiscard]] Result<void> send(std::size_t worker, std::string_view bytes, Deadline deadline = {});
/// Like `send`, but it also waits for the function's reply.
[[nodiscard]] Result<Buffer> call(std::size_t worker, std::string_view bytes, Deadline deadline = {});

}  // namespace mt::this_worker

namespace mt {

namespace detail::frame {
struct Blueprint;
[[nodiscard]] void* worker_state(const Blueprint* blueprint, std::size_t slot);
}  // namespace detail::frame

/// Names a `T` that each worker has to itself; `App::per_worker` makes it. Copy it into handlers. Using it
/// outside that App's workers throws BadResult.
template <class T>
class PerWorker {
 public:
  T& operator*() const { return *static_cast<T*>(detail::frame::worker_state(blueprint_, slot_)); }
  T* operator->() const { return std::addressof(**this); }

 private:
  friend class App;
  PerWorker(const detail::frame::Blueprint* blueprint, std::size_t slot) noexcept
      : blueprint_(blueprint), slot_(slot) {}

  const detail::frame::Blueprint* blueprint_;
  std::size_t slot_;
};

}  // namespace mt
