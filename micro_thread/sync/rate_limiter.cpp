// A bucket is one number: the time at which it will be full again (the generic cell rate algorithm). So it
// needs no lock, which a process could die with.

#include <micro_thread/sync/rate_limiter.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <sys/mman.h>

#include <cmath>
#include <span>

namespace mt {
namespace {

constexpr const char* token_step = "wait for the rate limit";
/// So that no sum of times overflows.
constexpr Duration longest_refill = std::chrono::years(10);

struct Rate {
  std::int64_t nanoseconds_a_token;
  std::size_t burst;
};

Result<Rate> rate_of(double per_second, std::size_t burst) noexcept {
  const Error flaw(std::errc::invalid_argument, "configure a rate limit");
  if (!(per_second > 0 && per_second <= 1e9))
    return flaw.with_reason("per_second must be positive, and at most 1e9");
  if (burst == 0) burst = static_cast<std::size_t>(std::max(per_second, 1.0));
  const double interval = std::ceil(1e9 / per_second);
  if (interval * static_cast<double>(burst) > static_cast<double>(longest_refill.count()))
    return flaw.with_reason("the bucket must fill within ten years");
  return Rate{static_cast<std::int64_t>(interval), burst};
}

std::int64_t nanoseconds_now() noexcept { return now().time_since_epoch().count(); }

}  // namespace

class RateLimiter::Buckets {
 public:
  using Bucket = std::atomic<std::int64_t>;

  explicit Buckets(const RateLimiterOptions& options)
      : max_wait_(std::clamp(options.max_wait, {}, longest_refill)) {
    const Rate rate = rate_of(options.per_second, options.burst).value();
    if (options.max_keys == 0 || options.max_keys > (std::size_t{1} << 28U)) {
      throw BadResult(Error(std::errc::invalid_argument, "configure a rate limit")
                          .with_reason("max_keys must be from 1 to 2^28"));
    }
    // Four times the room, so that a key seldom finds all its places taken. Untouched pages take no memory.
    const std::size_t places = 4 * options.max_keys + places_a_key;
    void* memory = ::mmap(nullptr, sizeof(Head) + places * sizeof(Place), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw BadResult(Error::from_errno(errno, "map a rate limit"));
    head_ = new (memory) Head{rate.nanoseconds_a_token, rate.burst};
    places_ = {reinterpret_cast<Place*>(head_ + 1), places};
  }
  Buckets(const Buckets&) = delete;
  Buckets& operator=(const Buckets&) = delete;
  ~Buckets() { ::munmap(head_, sizeof(Head) + places_.size_bytes()); }

  [[nodiscard]] Bucket& plain() const noexcept { return head_->plain; }

  // A full bucket is as good as none, so its place is free. A race for a place misplaces one call's tokens.
  [[nodiscard]] Bucket& of(std::string_view key) const noexcept {
    if (!head_->has_keys.load(std::memory_order_relaxed)) head_->has_keys = true;
    const std::uint64_t hash = (std::hash<std::string_view>()(key) ^ seed_) * 0x9e3779b97f4a7c15U;
    const std::span near = places_.subspan((hash >> 32U) % (places_.size() - places_a_key), places_a_key);
    for (Place& place : near) {
      if (place.key == hash) return place.bucket;
    }
    const std::int64_t time = nanoseconds_now();
    for (Place& place : near) {
      std::uint64_t owner = place.key;
      if (owner == hash) return place.bucket;
      if (place.bucket <= time && (place.key.compare_exchange_strong(owner, hash) || owner == hash))
        return place.bucket;
    }
    return near.front().bucket;
  }

  [[nodiscard]] bool try_take(Bucket& bucket, std::size_t tokens) const noexcept {
    return reserve(bucket, tokens, {}).has_value();
  }

  [[nodiscard]] Result<void> take(Bucket& bucket, std::size_t tokens, Deadline deadline) const noexcept {
    if (auto begun = detail::begin_wait(token_step); !begun) return begun;
    if (const std::size_t burst = head_->burst; tokens > burst)
      return Error(Errc::too_large, token_step).with_limit(burst);
    const Duration left = std::min(deadline, current_deadline()).remaining();
    const std::optional<Reservation> reserved = reserve(bucket, tokens, std::min(left, max_wait_));
    if (!reserved) return Error(left < max_wait_ ? Errc::timed_out : Errc::full, token_step);
    if (reserved->ready_at <= now()) return {};
    const Result<void> slept = sleep_until(reserved->ready_at);
    if (slept) return {};
    // Those behind it have their times already, so only the last in line can give its tokens back.
    std::int64_t after = reserved->full_at;
    bucket.compare_exchange_strong(after, after - reserved->cost);
    return slept.error().with_step(token_step);
  }

  void set_rate(const Rate& rate) const noexcept {
    head_->burst = rate.burst;
    const std::int64_t before = head_->nanoseconds_a_token.exchange(rate.nanoseconds_a_token);
    if (before == rate.nanoseconds_a_token) return;
    const auto rescale = [&, time = nanoseconds_now()](Bucket& bucket) {
      for (std::int64_t full_at = bucket; full_at > time;) {
        const double spent = std::min(static_cast<double>(full_at - time) / static_cast<double>(before),
                                      static_cast<double>(rate.burst));
        const auto refill = static_cast<std::int64_t>(spent * static_cast<double>(rate.nanoseconds_a_token));
        if (bucket.compare_exchange_weak(full_at, time + refill)) return;
      }
    };
    rescale(head_->plain);
    for (Place& place : head_->has_keys ? places_ : std::span<Place>()) rescale(place.bucket);
  }

 private:
  static constexpr std::size_t places_a_key = 16;

  struct Head {
    std::atomic<std::int64_t> nanoseconds_a_token;
    std::atomic<std::size_t> burst;
    std::atomic<bool> has_keys{false};
    alignas(64) Bucket plain{0};
  };
  struct Place {
    std::atomic<std::uint64_t> key;
    Bucket bucket;
  };
  struct Reservation {
    TimePoint ready_at;
    std::int64_t full_at;
    std::int64_t cost;
  };

  [[nodiscard]] std::optional<Reservation> reserve(Bucket& bucket, std::size_t tokens,
                                                   Duration patience) const noexcept {
    const std::size_t burst = head_->burst;
    const std::int64_t interval = head_->nanoseconds_a_token;
    if (tokens > burst) return std::nullopt;
    // The two may be of different rates, while `set_rate` is under way.
    const auto time_for = [&](std::size_t count) {
      return std::min(static_cast<std::int64_t>(count), longest_refill.count() / interval) * interval;
    };
    const std::int64_t cost = time_for(tokens);
    for (std::int64_t full_at = bucket; true;) {
      const std::int64_t time = nanoseconds_now();
      const std::int64_t next = std::max(full_at, time) + cost;
      const std::int64_t ready_at = next - time_for(burst);
      if (ready_at - time > patience.count()) return std::nullopt;
      if (bucket.compare_exchange_weak(full_at, next))
        return Reservation{TimePoint(Duration(ready_at)), next, cost};
    }
  }

  Duration max_wait_;
  std::uint64_t seed_ = (std::uint64_t{std::random_device()()} << 32U) | std::random_device()();
  Head* head_;
  std::span<Place> places_;
};

RateLimiter::RateLimiter(const RateLimiterOptions& options) : buckets_(std::make_shared<Buckets>(options)) {}

bool RateLimiter::try_acquire(std::size_t tokens) const noexcept {
  return buckets_->try_take(buckets_->plain(), tokens);
}

bool RateLimiter::try_acquire(std::string_view key, std::size_t tokens) const noexcept {
  return buckets_->try_take(buckets_->of(key), tokens);
}

// These copy the pointer, as another micro-thread may destroy the handle during the wait.

Result<void> RateLimiter::acquire(std::size_t tokens, Deadline deadline) const noexcept {
  return std::shared_ptr(buckets_)->take(buckets_->plain(), tokens, deadline);
}

Result<void> RateLimiter::acquire(std::string_view key, std::size_t tokens,
                                  Deadline deadline) const noexcept {
  return std::shared_ptr(buckets_)->take(buckets_->of(key), tokens, deadline);
}

Result<void> RateLimiter::set_rate(double per_second, std::size_t burst) const noexcept {
  return rate_of(per_second, burst).map([&](const Rate& rate) { buckets_->set_rate(rate); });
}

}  // namespace mt
