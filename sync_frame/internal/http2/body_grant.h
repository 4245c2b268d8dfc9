#pragma once

#include <sync_frame/internal/serve/memory_budget.h>

namespace mt::detail::frame {

class Http2Stream;

/// One stream's place in the line for memory. Bodies on a connection arrive side by side, so a grant for the
/// whole connection could run out with all of them half done. Its bytes count as the connection's.
class BodyGrant final : public MemoryAccount, public Hook<BodyGrant> {
 public:
  explicit BodyGrant(Http2Stream& its_stream) noexcept;
  BodyGrant(const BodyGrant&) = delete;
  BodyGrant& operator=(const BodyGrant&) = delete;
  ~BodyGrant();

  /// Whether the stream may have a window of `bytes`. If not, it is made to ask again when it may.
  [[nodiscard]] bool allows(std::size_t bytes) noexcept;

  Http2Stream& stream;

 private:
  void on_memory() noexcept override;
  std::optional<std::uint64_t> progress() const noexcept override;
  void drop() override;
  std::string client_name() const override;

  [[nodiscard]] MemoryBudget& budget() const noexcept;
};

}  // namespace mt::detail::frame
