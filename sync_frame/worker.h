#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <memory>

/// The worker that the caller runs on. Outside any, these throw BadResult.
namespace mt::this_worker {

/// From 0 to `count() - 1`. A replacement has the index of the worker that it replaces.
[[nodiscard]] std::size_t index();
[[nodiscard]] std::size_t count();

/// Parks until the worker begins to stop, as a handler that owns a connection may want to know.
[[nodiscard]] Result<void> wait_for_stop(Deadline deadline = {});

/// Bytes for the `App::on_message` function of any worker, this one included. They are ProcessSender's three.
[[nodiscard]] Result<void> try_send(std::size_t worker, std::string_view bytes);
[[nodiscard]] Result<void> send(std::size_t worker, std::string_view bytes, Deadline deadline = {});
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
