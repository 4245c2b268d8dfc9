#include <micro_thread/client/internal/backend/discovery.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/resolve.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/exec_all_task.h>

namespace mt::detail {
namespace {

using Addresses = Result<std::vector<Endpoint>>;

// While some name has never had an answer. It doubles, up to `resolve_every`.
constexpr Duration eager_interval = std::chrono::milliseconds(250);
// A short period must not cut off every answer of a slow name server.
constexpr Duration least_patience = std::chrono::seconds(5);

Addresses call_resolver(const std::function<Addresses()>& resolver) try {
  return resolver();
} catch (const BadResult& failure) {
  return failure.error();
} catch (...) {
  return Error(Errc::threw, "resolve");
}

}  // namespace

void Discovery::reconfigure() {
  std::map<std::string, std::vector<Endpoint>> kept;
  fixed_.clear();
  for (const std::string& address : shared_.options.addresses) {
    if (names_a_host(address)) {
      kept.emplace(address, answers_[address]);
    } else {
      fixed_.push_back(Endpoint::parse(address).value());
    }
  }
  if (shared_.options.resolver) kept.emplace("", answers_[""]);
  answers_ = std::move(kept);
  has_questions_ = !answers_.empty();
  ++version_;
  changed_.set();
  if (round_ != nullptr) round_->cancel();
  asked_.reset();
  publish();
  if (!roster_.replicas().empty()) asked_.set();
}

// Until a new name has an answer, the replicas that it replaces serve on.
void Discovery::publish() {
  std::vector<Endpoint> all = fixed_;
  for (const auto& [name, addresses] : answers_) all.insert(all.end(), addresses.begin(), addresses.end());
  if (!all.empty()) roster_.assign(all);
}

void Discovery::start_asking() {
  const Result<void> spawned = shared_.tasks.spawn([this] { keep_asking(); }, {.name = "backend resolver"});
  asking_ = spawned.has_value();
  if (!spawned) last_failure_ = spawned.error();
}

void Discovery::keep_asking() {
  shared_.scheduler->leave_parent();
  Duration eager = eager_interval;
  while (has_questions_ && check_interrupted()) {
    changed_.reset();
    ask_in_child();
    const bool lacks_answer =
        std::ranges::any_of(answers_, [](const auto& entry) { return entry.second.empty(); });
    const Duration pause = std::min(shared_.options.resolve_every, lacks_answer ? eager : Duration::max());
    eager = changed_.wait(pause) ? eager_interval : 2 * std::min(pause, Duration::max() / 2);
  }
  asking_ = false;
  asked_.set();
}

// So that new options need not wait for the answers to old questions.
void Discovery::ask_in_child() {
  Result<Task<>> round = spawn([this, version = version_] { ask(version); }, {.name = "backend resolver"});
  if (!round) return ask(version_);
  round_ = &*round;
  round->join();
  round_ = nullptr;
}

void Discovery::ask(std::uint64_t version) {
  if (version != version_) return;
  std::vector<std::string> names;
  names.reserve(answers_.size());
  for (const auto& [name, addresses] : answers_) names.push_back(name);
  const auto resolver = shared_.options.resolver;  // A copy, as new options may come while it waits.
  const DeadlineScope patience(std::max(shared_.options.resolve_every, least_patience));
  exec_all_task(names, [&](const std::string& name) {
    Addresses answer = name.empty() ? call_resolver(resolver) : resolve(name);
    if (version != version_) return;
    if (answer && !answer->empty()) {
      answers_[name] = std::move(*answer);
      publish();
      return asked_.set();
    }
    ++shared_.stats.resolve_failures;
    last_failure_ = answer ? Error(Errc::unresolved, "resolve").with_reason("the resolver gave no address")
                           : answer.error();
  });
  if (version == version_) asked_.set();
}

Result<void> Discovery::wait_for_replicas(Deadline deadline) {
  const Result<void> waited = asking_ ? asked_.wait(deadline) : Result<void>();
  if (!roster_.replicas().empty()) return {};
  return waited ? last_failure_.with_sent(false) : waited.error().with_step("resolve");
}

}  // namespace mt::detail
