#pragma once

#include <load/plan.h>
#include <load/tally.h>

#include <memory>

namespace load {

/// What a codec made of some input.
struct Reading {
  std::size_t consumed = 0;
  /// None until the reply can be judged. A right one is `ok` here, however late.
  std::optional<Outcome> outcome{};
  /// Valid until the codec's next call.
  std::string_view cause{};
  /// The connection can carry no more replies.
  bool last = false;
};

/// One connection's side of a stream protocol whose replies come in order.
class Codec {
 public:
  virtual ~Codec() = default;

  /// The bytes of request `id`, valid until the next call.
  [[nodiscard]] virtual std::string_view request(std::uint64_t id) = 0;
  /// Reads towards the reply to request `id`. `ended` says that the peer closed in order after `input`.
  [[nodiscard]] virtual Reading read(std::string_view input, std::uint64_t id, bool ended) = 0;
};

/// `plan` must outlive them.
[[nodiscard]] std::unique_ptr<Codec> make_echo_codec(const Plan& plan);
[[nodiscard]] std::unique_ptr<Codec> make_http_codec(const Plan& plan);

}  // namespace load
