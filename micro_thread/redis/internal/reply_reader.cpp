#include <micro_thread/redis/internal/reply_reader.h>

#include <hiredis/read.h>
#include <micro_thread/net/internal/address_text.h>

#include <charconv>

namespace mt::detail::redis {
namespace {

/// hiredis moves what it has not parsed to the front after each KiB, so a large feed would cost its square.
constexpr std::size_t largest_feed = 4096;
/// Its buffer never shrinks while replies keep coming, so one that has grown past this is replaced.
constexpr std::size_t largest_kept = std::size_t{64} << 10U;
/// It keeps some lengths in an `int`. Redis's own limit for a value is half of this.
constexpr std::size_t largest_item = std::size_t{1} << 30U;
/// Arrays inside one another. Before 1.0 it takes no more.
constexpr std::size_t deepest_nesting = 8;

Error nested_too_deeply() noexcept {
  return Error(Errc::too_large, "recv")
      .with_reason("the reply is nested too deeply")
      .with_limit(deepest_nesting);
}

Error malformed_reply() noexcept {
  return Error(Errc::bad_frame, "recv").with_reason("it is not a Redis reply");
}

}  // namespace

/// hiredis's object functions. They build `reply_` in place, so there is nothing for it to free.
struct ReplyReader::Builder {
  template <class Fill>
  static void* add(const redisReadTask* task, Reply::Kind kind, std::size_t bytes, Fill fill) noexcept {
    ReplyReader& self = *static_cast<ReplyReader*>(task->privdata);
    if (!self.has_room_for(bytes)) return nullptr;
    try {
      // The parent has reserved room for all its items, so none of them moves.
      Reply& reply = task->parent == nullptr
                         ? self.reply_ = Reply()
                         : ReplyAccess::items(*static_cast<Reply*>(task->parent->obj)).emplace_back();
      ReplyAccess::kind(reply) = kind;
      const std::size_t taken = fill(reply);
      if (!self.has_room_for(taken)) return nullptr;
      self.held_ += taken;
      return &reply;
    } catch (const std::bad_alloc&) {
      self.failure_ = Error(std::errc::not_enough_memory, "recv");
      return nullptr;
    }
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): hiredis's signature.
  static void* text(const redisReadTask* task, char* bytes, std::size_t size) noexcept {
    // hiredis has waited for the two bytes after it, but does not look at them.
    if (bytes[size] != '\r' || bytes[size + 1] != '\n' || task->type > REDIS_REPLY_ERROR) return nullptr;
    const Reply::Kind kind = task->type == REDIS_REPLY_STRING   ? Reply::Kind::text
                             : task->type == REDIS_REPLY_STATUS ? Reply::Kind::status
                                                                : Reply::Kind::error;
    return add(task, kind, size,
               [&](Reply& reply) { return (ReplyAccess::text(reply) = Buffer({bytes, size})).capacity(); });
  }

  /// The count's type depends on the version.
  template <class Count>
  static void* array(const redisReadTask* task, Count count) {
    if (task->type != REDIS_REPLY_ARRAY) return nullptr;
    std::size_t depth = 0;
    for (const redisReadTask* level = task; level != nullptr; level = level->parent) ++depth;
    if (depth > deepest_nesting) {
      static_cast<ReplyReader*>(task->privdata)->failure_ = nested_too_deeply();
      return nullptr;
    }
    const auto items = static_cast<std::size_t>(count);
    const std::size_t bytes = std::min(items, SIZE_MAX / 4 / sizeof(Reply)) * sizeof(Reply);
    return add(task, Reply::Kind::array, bytes, [&](Reply& reply) {
      ReplyAccess::items(reply).reserve(bytes / sizeof(Reply));
      return bytes;
    });
  }

  static void* integer(const redisReadTask* task, long long value) noexcept {
    return add(task, Reply::Kind::integer, 0, [&](Reply& reply) {
      ReplyAccess::integer(reply) = value;
      return std::size_t{0};
    });
  }

  static void* nil(const redisReadTask* task) noexcept {
    return add(task, Reply::Kind::nil, 0, [](Reply& /*reply*/) { return std::size_t{0}; });
  }

  template <class Functions = redisReplyObjectFunctions>
  static Functions functions() noexcept {
    Functions all{};
    all.createString = text;
    all.createArray = array;
    all.createInteger = integer;
    all.createNil = nil;
    all.freeObject = [](void* /*reply*/) {};
    if constexpr (requires { all.createBool; }) {  // RESP3, which no connection of ours asks for.
      all.createDouble = [](const redisReadTask*, double, char*, std::size_t) -> void* { return nullptr; };
      all.createBool = [](const redisReadTask*, int) -> void* { return nullptr; };
    }
    return all;
  }
};

ReplyReader::~ReplyReader() {
  if (reader_ != nullptr) redisReaderFree(reader_);
}

Result<Reply*> ReplyReader::next(std::string_view& input) noexcept {
  while (!failure_) {
    if (may_advance_) {
      if (parse()) return &reply_;
    } else if (input.empty()) {
      if (has_grown_ && is_empty()) redisReaderFree(std::exchange(reader_, nullptr));
      has_grown_ = has_grown_ && reader_ != nullptr;
      return nullptr;
    } else {
      feed(input);
    }
  }
  reply_ = Reply();
  return *failure_;
}

Result<Reply> ReplyReader::receive(Stream& stream, Deadline deadline) {
  constexpr std::size_t read_size = std::size_t{16} << 10U;
  while (true) {
    const Result<Reply*> reply = next(untaken_);
    if (untaken_.empty()) received_ = Buffer();
    if (!reply) return with_peer(reply.error(), stream.peer());
    if (*reply != nullptr) return std::move(**reply);

    Buffer space;
    space.resize(read_size);
    const Result<std::size_t> count = stream.read_some(space, deadline);
    if (!count) return count.error();
    if (*count == 0) return with_peer(Error(Errc::end_of_stream, "recv"), stream.peer());
    space.resize(*count);
    received_ = std::move(space);
    untaken_ = received_;
  }
}

bool ReplyReader::is_empty() const noexcept {
  return untaken_.empty() && (reader_ == nullptr || (reader_->ridx == -1 && unparsed().empty()));
}

std::string_view ReplyReader::unparsed() const noexcept {
  return {reader_->buf + reader_->pos, reader_->len - reader_->pos};
}

void ReplyReader::feed(std::string_view& input) noexcept {
  static redisReplyObjectFunctions functions = Builder::functions();
  if (reader_ == nullptr) reader_ = redisReaderCreateWithFunctions(&functions);
  const std::string_view bytes = input.substr(0, largest_feed);
  if (reader_ == nullptr || redisReaderFeed(reader_, bytes.data(), bytes.size()) != REDIS_OK) {
    failure_ = Error(std::errc::not_enough_memory, "recv");
    return;
  }
  input.remove_prefix(bytes.size());
  reader_->privdata = this;
  has_grown_ = has_grown_ || reader_->len > largest_kept;
  // hiredis would search a line from its start each time.
  const std::string_view all = unparsed();
  may_advance_ = !is_in_line_ || all.find("\r\n", all.size() - bytes.size() - 1) != std::string_view::npos;
  if (!may_advance_ && all.size() > largest_feed) check_item(all.size() - 1);
}

bool ReplyReader::parse() noexcept {
  void* whole = nullptr;
  is_in_line_ = may_advance_ = false;
  if (redisReaderGetReply(reader_, &whole) != REDIS_OK) {
    const bool is_deep = std::string_view(reader_->errstr).find("nested") != std::string_view::npos;
    if (!failure_) failure_ = is_deep ? nested_too_deeply() : malformed_reply();
    return false;
  }
  if (whole == nullptr) {
    check_unparsed();
    return false;
  }
  held_ = 0;
  may_advance_ = !unparsed().empty();
  return true;
}

// hiredis has stopped inside an item, past its type. If that has a whole line, it is the length of a text.
void ReplyReader::check_unparsed() noexcept {
  const std::string_view item = unparsed();
  const std::size_t line = item.find("\r\n");
  is_in_line_ = !item.empty() && line == std::string_view::npos;
  std::size_t length = 0;
  if (line != std::string_view::npos) std::from_chars(item.begin(), item.begin() + line, length);
  check_item(length);
}

void ReplyReader::check_item(std::size_t bytes) noexcept {
  if (has_room_for(bytes) && bytes > largest_item)
    failure_ = Error(Errc::too_large, "recv").with_reason("one value is too long").with_limit(largest_item);
}

bool ReplyReader::has_room_for(std::size_t bytes) noexcept {
  if (held_ <= limit_ && bytes <= limit_ - held_) return true;
  failure_ = Error(Errc::too_large, "recv").with_reason("the reply is past max_response").with_limit(limit_);
  return false;
}

}  // namespace mt::detail::redis
