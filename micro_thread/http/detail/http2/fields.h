#pragma once

#include <nghttp2/nghttp2.h>

#include <array>
#include <span>
#include <string_view>
#include <vector>

namespace mt::detail::http2 {

/// A header block to send, with its pseudo-headers first. It borrows its text until it is submitted.
class FieldList {
 public:
  // Not defaulted, or making one would first clear all its bytes.
  FieldList() noexcept {}  // NOLINT(modernize-use-equals-default)

  /// Both are copied on submission, and the name is made lower case.
  void add(std::string_view name, std::string_view value) { push(name, value, NGHTTP2_NV_FLAG_NONE); }
  /// For a name in lower case that outlives the session.
  void add_value(std::string_view name, std::string_view value) {
    push(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME);
  }
  /// The same, for a value that never repeats. It stays out of HPACK's table, where it would evict others.
  void add_unique_value(std::string_view name, std::string_view value) {
    push(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_INDEX);
  }
  /// For a name in lower case and a value that both outlive the session.
  void add_constant(std::string_view name, std::string_view value) {
    push(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE);
  }

  [[nodiscard]] std::span<const nghttp2_nv> all() const noexcept {
    return many_.empty() ? std::span<const nghttp2_nv>(few_.data(), count_) : many_;
  }

 private:
  void push(std::string_view name, std::string_view value, unsigned flags) {
    // nghttp2 takes pointers to non-const bytes, but does not write to them.
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.empty() ? "" : text.data()));
    };
    const nghttp2_nv field{bytes(name), bytes(value), name.size(), value.size(),
                           static_cast<std::uint8_t>(flags)};
    if (count_ < few_.size()) {
      few_[count_++] = field;
    } else {
      push_past_few(field);
    }
  }
  [[gnu::noinline]] void push_past_few(nghttp2_nv field) {
    if (many_.empty()) many_.assign(few_.begin(), few_.end());
    many_.push_back(field);
  }

  std::size_t count_ = 0;
  std::array<nghttp2_nv, 12> few_;
  std::vector<nghttp2_nv> many_;
};

/// Whether it is one of HTTP/1.1's headers about a connection, which HTTP/2 forbids. The case does not
/// matter.
[[nodiscard]] bool is_connection_field(std::string_view name) noexcept;

}  // namespace mt::detail::http2
