#include <micro_thread/net/detail/shared_input.h>

#include <micro_thread/net/internal/socket_ops.h>

namespace mt::detail {
namespace {

constexpr Duration longest_shared_wait = std::chrono::milliseconds(250);

constexpr Subject::Kind shared_socket{WaitClass::backend, [](const void* fd, WaitText& text) {
                                        text.subject =
                                            local_address(*static_cast<const int*>(fd)).to_string();
                                      }};

}  // namespace

class SharedInput::Watch final : Watcher {
 public:
  explicit Watch(int fd) noexcept : fd_(fd) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { step_aside(); }

  Result<void> wait() {
    constexpr const char* step = "accept";
    if (auto begun = begin_wait(step); !begun) return begun;
    Scheduler& scheduler = *Scheduler::current();
    if (scheduler_ == nullptr) {
      if (const int error = scheduler.poller().watch(fd_, EPOLLIN | EPOLLET | EPOLLEXCLUSIVE, *this))
        return Error::from_errno(error, step);
      scheduler_ = &scheduler;
    }
    Wake wake = Wake::ready;
    if (!has_news_) {
      waiter_ = &scheduler.running();
      // Under virtual time, a timer would keep the clock running for a test that waits for nothing.
      const bool is_timed = !scheduler.options().virtual_time;
      wake = scheduler.park(is_timed ? scheduler.recent_time() + longest_shared_wait : TimePoint::max(), step,
                            {&shared_socket, &fd_});
      waiter_ = nullptr;
    }
    has_news_ = false;
    return wake == Wake::cancelled ? wake_error(wake, step) : Result<void>();
  }

  void step_aside() noexcept {
    if (scheduler_ != nullptr) std::exchange(scheduler_, nullptr)->poller().forget(fd_);
  }

 private:
  void on_events(std::uint32_t /*events*/) noexcept override {
    has_news_ = true;
    if (waiter_ != nullptr) scheduler_->wake_for_event(*waiter_);
  }
  void on_evicted() noexcept override { scheduler_ = nullptr; }

  int fd_;
  Scheduler* scheduler_ = nullptr;  // While it is registered.
  MicroThread* waiter_ = nullptr;
  bool has_news_ = false;
};

SharedInput::SharedInput(int fd) : watch_(std::make_unique<Watch>(fd)) {}
SharedInput::~SharedInput() = default;
Result<void> SharedInput::wait() { return watch_->wait(); }
void SharedInput::step_aside() noexcept { watch_->step_aside(); }

}  // namespace mt::detail
