#pragma once

#include <micro_thread/base/detail/block_cache.h>
#include <micro_thread/http/body_reader.h>

namespace mt::detail::http {

/// What a BodyReader reads from.
class BodySource : public BlockAllocated {
 public:
  BodySource() = default;
  BodySource(const BodySource&) = delete;
  BodySource& operator=(const BodySource&) = delete;
  virtual ~BodySource() = default;

  /// As `BodyReader::read`.
  [[nodiscard]] virtual Result<std::string_view> read(Deadline deadline) = 0;
};

}  // namespace mt::detail::http
