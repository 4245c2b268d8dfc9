#include <micro_thread/redis/command.h>

#include <micro_thread/redis/internal/command_table.h>

#include <array>
#include <charconv>
#include <cstring>

namespace mt::redis {
namespace {

using detail::redis::CommandAccess;

/// "$", any length, and two line ends.
constexpr std::size_t most_around_a_word = 25;
/// So that most commands never grow.
constexpr std::size_t first_capacity = 256;

char* end_line(char* out) noexcept {
  out[0] = '\r';
  out[1] = '\n';
  return out + 2;
}

class Digits {
 public:
  template <class Number>
  explicit Digits(Number number) noexcept {
    end_ = std::to_chars(text_.data(), text_.data() + text_.size(), number).ptr;
  }

  [[nodiscard]] std::string_view view() const noexcept { return {text_.data(), end_}; }

 private:
  std::array<char, 32> text_;
  const char* end_ = nullptr;
};

}  // namespace

void Command::put_word(std::string_view word) {
  if (bytes_.empty()) {
    has_null_ = has_null_ || std::exchange(count_, 0) != 0;  // It was moved from, and has lost its name.
    bytes_.reserve(first_capacity);
    bytes_.resize(CommandAccess::header);
  }
  const std::size_t size = bytes_.size();
  const std::size_t most = size + word.size() + most_around_a_word;
  Buffer old;  // Keeps `word` alive if it is one of our own.
  if (most > bytes_.capacity()) {
    old.reserve(std::max(most, 2 * size));
    old.append(bytes_);
    std::swap(old, bytes_);
  }
  char* out = bytes_.end();
  *out++ = '$';
  out = end_line(std::to_chars(out, bytes_.data() + most, word.size()).ptr);
  out = end_line(out + word.copy(out, word.size()));
  bytes_.resize(static_cast<std::size_t>(out - bytes_.data()));
  ++count_;
}

void Command::put_number(long long number) { put_word(Digits(number).view()); }
void Command::put_number(unsigned long long number) { put_word(Digits(number).view()); }
void Command::put_number(double number) { put_word(Digits(number).view()); }
void Command::put_number(float number) { put_word(Digits(number).view()); }

void Command::find_in_table() noexcept { row_ = detail::redis::find_row(name()); }

void Command::write_count() noexcept {
  if (bytes_.empty()) return;
  char* out = bytes_.data() + CommandAccess::header - 2;
  end_line(out);
  for (std::size_t rest = count_; rest != 0; rest /= 10) *--out = static_cast<char>('0' + rest % 10);
  *--out = '*';
  start_ = static_cast<std::uint8_t>(out - bytes_.data());
}

std::string_view Command::operator[](std::size_t place) const noexcept {
  return detail::redis::Words(*this).skip(place).next().value_or("");
}

}  // namespace mt::redis

namespace mt::detail::redis {

void CommandAccess::add_arguments(Command& to, const Command& from) {
  to.has_null_ = to.has_null_ || !is_whole(from);
  if (from.size() == 0) return;
  to.bytes_.append(Words(from).skip(1).rest());
  to.count_ += from.size() - 1;
  to.write_count();
}

std::optional<std::string_view> Words::next() noexcept {
  if (rest_.empty()) return std::nullopt;
  std::size_t size = 0;
  std::size_t place = 1;
  for (; rest_[place] != '\r'; ++place) size = 10 * size + static_cast<std::size_t>(rest_[place] - '0');
  const std::string_view word(rest_.data() + place + 2, size);
  rest_.remove_prefix(place + size + 4);
  return word;
}

Words& Words::skip(std::size_t count) noexcept {
  while (count != 0 && next()) --count;
  return *this;
}

}  // namespace mt::detail::redis
