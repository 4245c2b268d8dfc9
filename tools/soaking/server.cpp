// A backend, or with --next a middle tier that fans each request out to those.

#include <sync_frame/sync_frame.h>
#include <unistd.h>

#include "caller.h"

namespace {

using namespace std::chrono_literals;
using namespace soak;

constexpr unsigned multiplexed_percent = 90;
constexpr std::size_t widest_fan_out = 48;

/// A trip through a worker's mailbox and the offload pool.
Checked ask_a_worker(Caller& caller) {
  const mt::Buffer request = make_request(caller.random(), largest_datagram);
  return check(mt::this_worker::call(caller.random() % mt::this_worker::count(), request), request,
               "a mailbox");
}

mt::Buffer fan_out(Caller& caller, std::string_view request) {
  // A little early, so that the refusal gets back in time to say how many calls were made.
  const mt::DeadlineScope budget(mt::current_deadline().remaining() * 3 / 4);
  const std::size_t width = 1 + (caller.random() % widest_fan_out);
  const auto branch = [&](std::size_t index) {
    return index == widest_fan_out - 1 ? ask_a_worker(caller) : caller.call();
  };
  Checked all{.answered = true, .calls = 0};
  for (const mt::Result<Checked>& one : mt::exec_all_task(std::views::iota(std::size_t{0}, width), branch))
    all += one.value_or(Checked{.calls = 0});
  return make_reply(request, all.answered ? Outcome::answered : Outcome::refused, all.calls);
}

using Answer = std::function<mt::Result<mt::Buffer>(std::string_view request)>;

class Relayer final : public RelayService {
 public:
  explicit Relayer(Answer answer) : answer_(std::move(answer)) {}

  mt::Result<Frame> Ask(const Frame& request) const override {
    return answer_(request.bytes()).map([](const mt::Buffer& bytes) {
      Frame reply;
      reply.set_bytes(bytes.data(), bytes.size());
      return reply;
    });
  }

  mt::Result<void> Talk(mt::grpc::Reader<Frame>& in, mt::grpc::Writer<Frame>& out) const override {
    while (const auto request = in.read()) out.write(Ask(*request).value()).value();
    return in.status();
  }

 private:
  Answer answer_;
};

std::vector<mt::HttpRoute> routes(const Answer& answer) {
  const auto whole = [=](std::string_view request) {
    return answer(request).map(
        [](const mt::Buffer& reply) { return mt::HttpResponse{.body = std::string(reply)}; });
  };
  const auto by_nonce = [=](const mt::HttpRequest& request) {
    return whole(make_request(std::stoull(request.param("nonce")), largest_frame));
  };
  const auto streamed = [=](const mt::HttpRequest& request) {
    std::string body;
    for (std::string_view piece; !(piece = request.stream.read().value()).empty();) body += piece;
    return mt::HttpResponse{.stream = [reply = answer(body).value()](auto write) { return write(reply); }};
  };
  return {{"GET", "/{nonce}", by_nonce, {.timeout = call_time}},
          {"POST",
           "/",
           [=](const mt::HttpRequest& request) { return whole(request.body); },
           {.timeout = call_time}},
          {"PUT", "/", streamed, {.timeout = call_time, .stream_body = true}}};
}

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  const auto next = app.setting<std::vector<mt::Endpoint>>("next", {}, "The tier behind this one");
  const auto seed = app.setting<std::int64_t>("seed", 1);
  const auto trusted = app.setting<std::string>("trusted", "", "The certificate of the tier behind this one");
  const auto delay = app.setting<mt::Duration>("delay", 0s, "The longest that it sleeps before a reply");

  const auto caller = app.per_worker([=]() -> std::optional<Caller> {
    if (next.get().empty()) return std::nullopt;
    // With the pid, so that a successor does not repeat the nonces of the worker that it follows.
    const auto own = static_cast<std::uint64_t>(seed.get() ^ (std::int64_t{::gettid()} << 32U));
    const Tier tier{next.get(), mt::tls::Client::create({.ca = trusted.get()}).value()};
    return std::optional<Caller>(std::in_place, tier, own, multiplexed_percent);
  });
  const auto longest_nap = app.per_worker([=] { return delay.get(); });
  app.on_reload([=] { *longest_nap = delay.get(); });

  const Answer answer = [=](std::string_view request) -> mt::Result<mt::Buffer> {
    if (*longest_nap != 0s) {
      const auto share = static_cast<int>(header_of(request).nonce % 100);
      if (const auto slept = mt::sleep(*longest_nap * share / 100); !slept) return slept.error();
    }
    return *caller ? fan_out(**caller, request) : make_reply(request, Outcome::answered, 0);
  };
  const auto handle = [=](mt::Request& request) { return answer(request.bytes()); };
  app.serve(stream_codec(), handle);
  app.serve(datagram_codec(), handle);
  app.serve(stream_codec(), handle, {.listener = "secure_frames"});
  for (const char* listener : {"web", "secure_web"}) {
    app.serve_http(routes(answer), {.listener = listener});
    app.serve_grpc(Relayer(answer), {.listener = listener});
  }
  app.on_message([](std::string_view request) {
    return mt::offload([&] { return make_reply(request, Outcome::answered, 0); });
  });
  return app.run();
}
