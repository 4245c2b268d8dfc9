#include <load/codec.h>
#include <load/payload.h>
#include <micro_thread/net/framing.h>

namespace load {
namespace {

constexpr std::string_view empty_frame("\0\0\0\0", 4);
constexpr std::size_t header_size = empty_frame.size();

class EchoCodec final : public Codec {
 public:
  explicit EchoCodec(const Plan& plan)
      : empty_is_refusal_(plan.empty_is_refusal),
        frame_(mt::framing::u32_be()
                   .with_limit(header_size + plan.size)
                   .encode(std::string(plan.size, '\0'))
                   .value()) {}

  std::string_view request(std::uint64_t id) override {
    fill_payload(std::span(frame_).subspan(header_size), id);
    return frame_;
  }

  // After a wrong reply nothing says which request the next one answers, so it is the last.
  Reading read(std::string_view input, std::uint64_t id, bool /*ended*/) override {
    if (input.size() < header_size) return {};
    if (input.starts_with(empty_frame)) {
      if (empty_is_refusal_) return {header_size, Outcome::refused};
      return {0, Outcome::wrong, "the reply's body is empty; see --empty-is-refusal", true};
    }
    if (!input.starts_with(frame_.view().substr(0, header_size)))
      return {0, Outcome::wrong, "the reply's length differs from its request's", true};
    if (input.size() < frame_.size()) return {};
    if (!input.starts_with(request(id)))
      return {0, Outcome::wrong, "the reply differs from its request", true};
    return {frame_.size(), Outcome::ok};
  }

 private:
  bool empty_is_refusal_;
  mt::Buffer frame_;
};

}  // namespace

std::unique_ptr<Codec> make_echo_codec(const Plan& plan) { return std::make_unique<EchoCodec>(plan); }

}  // namespace load
