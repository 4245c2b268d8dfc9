#pragma once

#include <load/run.h>
#include <micro_thread/sync/task_set.h>

#include "support/peers.h"

/// Gives each frame of every connection to a script, with the number of frames that came before it.
class FrameServer {
 public:
  using Script = std::function<void(mt::Stream& stream, std::string_view frame, int index)>;

  static void echo(mt::Stream& stream, std::string_view frame, int /*index*/) {
    (void)stream.write_all(frame);
  }
  static void ignore(mt::Stream& /*stream*/, std::string_view /*frame*/, int /*index*/) {}

  explicit FrameServer(Script script = echo, mt::Framing framing = mt::framing::u32_be())
      : script_(std::move(script)), framing_(std::move(framing)) {
    tasks_.spawn([this] { accept_all(); }).value();
  }

  [[nodiscard]] mt::Endpoint address() const { return listener_.local(); }

  int frames = 0;

 private:
  void accept_all() {
    while (auto accepted = listener_.accept()) {
      auto serve = [this, stream = std::move(*accepted)]() mutable {
        mt::FrameReader reader(stream, framing_);
        while (const auto frame = reader.next()) script_(stream, *frame, frames++);
      };
      tasks_.spawn(std::move(serve)).value();
    }
  }

  Script script_;
  mt::Framing framing_;
  mt::Listener listener_ = mt::listen(any_port()).value();
  mt::TaskSet tasks_;
};

/// One connection, and a timeout that no busy machine reaches.
inline load::Plan plan_for(const mt::Endpoint& address, std::uint64_t requests) {
  return {.addresses = {address}, .connections = 1, .requests = requests, .timeout = 20s};
}

inline load::Tally run_plan(const load::Plan& plan) {
  mt::Event stop;
  return load::run(plan, stop, [](const load::Tally&) {});
}

/// Such as "ok=9 wrong=1".
inline std::string counts(const load::Tally& tally) {
  std::vector<std::string> parts;
  for (const load::Outcome outcome : load::outcomes) {
    if (const auto count = tally.count(outcome))
      parts.push_back(fmt::format("{}={}", name_of(outcome), count));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}
