#include <micro_thread/grpc/internal/channel_state.h>

#include <micro_thread/grpc/detail/headers.h>
#include <micro_thread/http/detail/text.h>

namespace mt::detail::grpc {
namespace {

constexpr const char* configuring = "configure a gRPC client";

const char* find_flaw(const mt::grpc::ClientOptions& options) {
  if (options.timeout < Duration::zero()) return "timeout must not be negative";
  if (std::min(options.keepalive, options.keepalive_timeout) <= Duration::zero())
    return "keepalive and keepalive_timeout must be positive";
  if (!options.authority.empty() && !http::is_authority(options.authority))
    return "authority must be a host, with or without a port";
  if (!std::ranges::all_of(options.interceptors, [](const auto& one) { return static_cast<bool>(one); }))
    return "an interceptor is empty";
  return nullptr;
}

// Metadata may be credentials, so it must reach only the servers that it was given with. Two resolvers cannot
// be compared.
bool may_share_group(const mt::grpc::ClientOptions& options, const Group& group) {
  return std::ranges::all_of(group.options_in_use, [&](const mt::grpc::ClientOptions* old) {
    return options.metadata == old->metadata ||
           (options.backend.addresses == old->backend.addresses && !options.backend.resolver &&
            !old->backend.resolver && !group.discovery.has_stand_ins());
  });
}

}  // namespace

Setup::Setup(mt::grpc::ClientOptions its_options, const Setup* before) : options(std::move(its_options)) {
  if (const char* flaw = find_flaw(options))
    throw BadResult(Error(std::errc::invalid_argument, configuring).with_reason(flaw));
  for (const auto& [name, value] : options.metadata) encode_metadata(name, value, metadata).value();
  if (before != nullptr && may_share_group(options, *before->group)) {
    group = before->group;
    group->options_in_use.reserve(group->options_in_use.size() + 1);
    group->reconfigure(options).value();
    group->options_in_use.push_back(&options);
    return;
  }
  // Its connections may keep the object itself alive for longer.
  const boost::intrusive_ptr<Group> made(new Group(options));
  group = {made.get(), [made](Group* /*same*/) { made->close(); }};
  group->options_in_use.push_back(&options);
  if (before != nullptr) group->take_counters(*before->group);
}

Result<void> ChannelState::bind_to_scheduler() {
  Scheduler* current = Scheduler::current();
  if (current == nullptr) return no_scheduler("call");
  if (Scheduler* nobody = nullptr; !owner_.compare_exchange_strong(nobody, current))
    return Error(Errc::wrong_scheduler, "call");
  return group().bind_to_scheduler();
}

Result<void> ChannelState::configure(mt::grpc::ClientOptions options) try {
  const Scheduler* owner = owner_.load();
  if (owner != nullptr && owner != Scheduler::current()) return Error(Errc::wrong_scheduler, configuring);
  SetupPointer other(new Setup(std::move(options), setup_.get()));
  if (owner != nullptr && !other->group->is_on_its_scheduler()) other->group->bind_to_scheduler().value();
  setup_.swap(other);  // The old one goes last, as closing its group parks.
  return {};
} catch (const BadResult& flaw) {
  return flaw.error();
}

}  // namespace mt::detail::grpc
