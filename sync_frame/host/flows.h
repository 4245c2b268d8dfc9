#pragma once

#include <micro_thread/sync/event.h>
#include <sync_frame/internal/serve/exchange.h>
#include <sync_frame/spp/sppincl.h>

#include <deque>
#include <thread>
#include <unordered_map>

namespace mt::detail::frame {

class Flows;

/// A connection or a datagram, under the number that a plug-in replies to.
class Flow : public std::enable_shared_from_this<Flow> {
 public:
  Flow(Flows& flows, int fd, const Endpoint& local, const Endpoint& peer);
  Flow(const Flow&) = delete;
  Flow& operator=(const Flow&) = delete;
  ~Flow();

  /// What a plug-in's entries get for `bytes`. It points at `info`, which this fills in.
  [[nodiscard]] blob_type describe(std::string_view bytes, TimePoint arrival, TConnExtInfo& info) const;

  /// Makes replies go where those to `request` would, also after that has ended.
  void reply_as(const Exchange& request);
  [[nodiscard]] bool send(std::string_view bytes);
  void close();
  /// Its connection has ended, or moved.
  void on_gone() noexcept;
  [[nodiscard]] bool is_open() const noexcept { return !closed_; }

  const unsigned number;

 private:
  Flows& flows_;
  TConnExtInfo info_{};
  std::shared_ptr<Exchange> return_address_;
  bool closed_ = false;
  Event no_sender_waits_;
};

/// A worker's flows.
class Flows final : public CTCommu {
 public:
  int sendto(unsigned flow, void* blob, void* unused) override;

  /// Keeps a datagram's flow for a reply that comes after its handler, until enough newer ones have come.
  void keep_awhile(std::shared_ptr<Flow> flow);

  /// While set, `sendto` fails: `spp_handle_input` is running, in a micro-thread that must not wait.
  bool is_cutting = false;

 private:
  friend class Flow;
  [[nodiscard]] unsigned enter(Flow& flow);

  std::thread::id thread_ = std::this_thread::get_id();
  unsigned last_number_ = 0;
  std::unordered_map<unsigned, Flow*> by_number_;
  std::deque<std::shared_ptr<Flow>> kept_;
};

}  // namespace mt::detail::frame
