#pragma once

#include <micro_thread/base/unique_fd.h>
#include <micro_thread/http/fields.h>
#include <sync_frame/internal/log/throttle.h>
#include <sync_frame/internal/serve/admission.h>
#include <sync_frame/internal/serve/dispatcher_task.h>
#include <sync_frame/internal/serve/memory_budget.h>

#include <thread>

namespace mt::detail::frame {

/// What one worker's connections and its dispatcher share. A request that the user keeps holds it past the
/// worker's end.
class ServeContext {
 public:
  /// `is_scraped` says that someone can ask for the requests' latency, which costs a reading of the clock.
  ServeContext(const std::shared_ptr<const Config>& first_config, const WorkerCounters& counters,
               bool is_scraped)
      : admission(counters, is_scraped), memory(counters), counters_(counters) {
    configure(first_config);
  }

  void configure(std::shared_ptr<const Config> next) {
    config = std::move(next);
    admission.configure(*config);
    memory.set_limit(config->limits.memory, config->limits.frame);
  }

  /// Has `stop` close a socket that kept requests would otherwise hold open.
  void close_at_stop(std::weak_ptr<UniqueFd> socket) { sockets_.push_back(std::move(socket)); }
  void close_sockets() noexcept {
    for (const std::weak_ptr<UniqueFd>& socket : sockets_) {
      if (const std::shared_ptr<UniqueFd> open = socket.lock()) open->reset();
    }
  }
  /// Afterwards, a request that the user kept may end on any thread.
  void stop() noexcept {
    close_sockets();
    counters_.clear();
    stopped_ = true;
  }

  [[nodiscard]] bool has_memory_for(const Exchange& exchange) noexcept {
    return !memory.is_full() || admission.is_modest(exchange);
  }
  [[nodiscard]] bool may_be_used_here() const noexcept {
    return std::this_thread::get_id() == thread_ || stopped_.load();
  }
  [[nodiscard]] bool has_stopped() const noexcept { return stopped_.load(); }

  std::shared_ptr<const Config> config;
  ReadyList ready;
  Admission admission;
  MemoryBudget memory;
  /// The text of earlier requests, whose memory serves the next.
  struct SpareHead {
    std::string target;
    HttpFields headers;
  };
  std::vector<SpareHead> spare_heads;
  std::uint64_t http2_connections = 0;  ///< So far.
  Throttle bad_clients{log::Level::info};
  Throttle failures{log::Level::error, 10};

 private:
  WorkerCounters counters_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> stopped_{false};
  std::vector<std::weak_ptr<UniqueFd>> sockets_;
};

}  // namespace mt::detail::frame
