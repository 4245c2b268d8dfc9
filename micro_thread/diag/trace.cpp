#include <micro_thread/diag/trace.h>

#include <micro_thread/diag/internal/survey.h>
#include <micro_thread/diag/internal/text.h>
#include <unistd.h>

#include <map>

namespace mt {

using namespace detail;

namespace {

constexpr std::size_t most_events = std::size_t{1} << 24U;

struct Track {
  std::string name;
  int os_thread;
  std::vector<TraceEvent> events;
};

struct Point {
  int os_thread;
  TimePoint time;
};

class ChromeTrace {
 public:
  ChromeTrace(const std::vector<Track>& tracks, TimePoint began) : began_(began) {
    text_ = fmt::format(R"([{{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})", process_,
                        json_string(program_invocation_short_name));
    for (const Track& track : tracks) {
      for (const TraceEvent& event : track.events) {
        if (event.kind == TraceEvent::Kind::send)
          sends_.emplace(key_of(event), Point{track.os_thread, event.begin});
      }
    }
    for (const Track& track : tracks) add_track(track);
  }

  [[nodiscard]] std::string text() && { return std::move(text_ += "]\n"); }

 private:
  using Key = std::pair<const void*, std::uint64_t>;

  static Key key_of(const TraceEvent& message) noexcept { return {message.subject, message.number}; }
  static std::string microseconds(Duration span) {
    return fmt::format("{}.{:03}", span.count() / 1000, span.count() % 1000);
  }

  void add(char phase, Point at, std::string_view rest) {
    fmt::format_to(std::back_inserter(text_),
                   ",\n"
                   R"({{"ph":"{}","pid":{},"tid":{},"ts":{},{}}})",
                   phase, process_, at.os_thread, microseconds(at.time.time_since_epoch()), rest);
  }

  void add_arrow(const char* kind, Point from, Point to) {
    const std::uint64_t id = (static_cast<std::uint64_t>(process_) << 30U) + ++arrows_;
    const std::string common = fmt::format(R"("cat":"{0}","name":"{0}","id":{1})", kind, id);
    add('s', from, common);
    add('f', to, common + R"(,"bp":"e")");
  }

  void add_run(int os_thread, const TraceEvent& run) {
    const std::string_view name(run.name.data(), ::strnlen(run.name.data(), run.name.size()));
    const Point begin{os_thread, run.begin};
    add('X', begin,
        fmt::format(R"("dur":{},"cat":"run","name":{},"args":{{"id":{},"then":"{}"}})",
                    microseconds(run.end - run.begin), json_string(name.empty() ? "micro-thread" : name),
                    run.number, static_cast<const char*>(run.subject)));
    if (run.waker.kind == Waker::Kind::none || run.waker.time < began_) return;
    const Point cause{run.waker.os_thread != 0 ? run.waker.os_thread : os_thread, run.waker.time};
    if (run.waker.kind != Waker::Kind::micro_thread) {  // An arrow needs a slice to leave from.
      add('X', cause,
          fmt::format(R"("dur":0.001,"cat":"loop","name":"{}")",
                      run.waker.kind == Waker::Kind::timer ? "timer" : "event"));
    }
    add_arrow("wake", cause, begin);
  }

  void add_track(const Track& track) {
    add('M', {track.os_thread, {}},
        fmt::format(R"("name":"thread_name","args":{{"name":{}}})", json_string(track.name)));
    for (const TraceEvent& event : track.events) {
      if (event.kind == TraceEvent::Kind::run) add_run(track.os_thread, event);
      if (event.kind != TraceEvent::Kind::receive) continue;
      // The latest earlier one, as a new mailbox may have the address of an old one.
      std::optional<Point> sent;
      for (auto [send, end] = sends_.equal_range(key_of(event)); send != end; ++send) {
        if (send->second.time <= event.begin && (!sent || sent->time < send->second.time))
          sent = send->second;
      }
      if (sent) add_arrow("message", *sent, {track.os_thread, event.begin});
    }
  }

  const pid_t process_ = ::getpid();
  TimePoint began_;
  std::multimap<Key, Point> sends_;
  std::uint64_t arrows_ = 0;
  std::string text_;
};

}  // namespace

Result<Trace> Trace::start(const TraceOptions& options) {
  constexpr const char* step = "start a trace";
  if (options.events == 0 || options.events > most_events)
    return Error(std::errc::invalid_argument, step)
        .with_reason("events is out of range")
        .with_limit(most_events);
  const TimePoint began = std::chrono::steady_clock::now();
  if (!TraceRing::begin_all(options.events))
    return Error(Errc::busy, step).with_reason("another is under way");
  if (Scheduler* own = Scheduler::current()) (void)own->trace();
  return Trace(began);
}

Trace::~Trace() {
  if (!began_) return;
  for (const std::shared_ptr<TraceRing>& ring : TraceRing::end_all()) (void)ring->close();
}

Result<std::string> Trace::finish() {
  if (!began_) return Error(Errc::closed, "finish a trace");
  const TimePoint began = *std::exchange(began_, std::nullopt);
  if (Scheduler* own = Scheduler::current(); own != nullptr && own->trace() != nullptr)
    own->end_slice("finish");
  const std::vector<std::shared_ptr<TraceRing>> rings = TraceRing::end_all();
  std::string text;
  const Result<void> ran = run_apart("write a trace", [&] {
    std::vector<Track> tracks;
    tracks.reserve(rings.size());
    for (const auto& ring : rings)
      tracks.push_back({ring->scheduler->name(), ring->scheduler->os_thread(), ring->close()});
    for (const auto& idle : Listing::all()) {
      if (std::ranges::find(rings, idle, &TraceRing::scheduler) == rings.end())
        tracks.push_back({idle->name(), idle->os_thread(), {}});
    }
    text = ChromeTrace(tracks, began).text();
  });
  if (!ran) return ran.error();
  return text;
}

}  // namespace mt
