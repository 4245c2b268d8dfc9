#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/tls/internal/openssl.h>

#include <chrono>
#include <mutex>

namespace mt::detail {

/// The keys that seal session tickets. Each period's key is a digest of the one before, which is then erased.
/// So processes that began with one key stay in step with no message, and a key that leaks opens no old
/// ticket. Thread-safe.
class TicketKeys {
 public:
  using Clock = std::chrono::steady_clock;
  /// Also a ticket's lifetime. A key seals for one period, and opens for two.
  static constexpr std::chrono::hours period{2};

  /// What OpenSSL's ticket callback is to set up.
  struct Work {
    const EVP_CIPHER& algorithm;
    unsigned char* name;
    unsigned char* iv;
    EVP_CIPHER_CTX& cipher;
    EVP_MAC_CTX& mac;
  };

  /// It does not start OpenSSL, which a server with no TLS should not pay for. Throws BadResult.
  explicit TicketKeys(Clock::time_point time);
  TicketKeys(const TicketKeys&) = delete;
  TicketKeys& operator=(const TicketKeys&) = delete;
  ~TicketKeys();

  /// False if it could not, for want of memory.
  bool advance_to(Clock::time_point time) noexcept;

  /// The two halves of OpenSSL's ticket callback: 1 for success, 0 for no key, and -1 for a failure.
  [[nodiscard]] int start_sealing(const Work& work) noexcept;
  [[nodiscard]] int start_opening(const Work& work) noexcept;

 private:
  static constexpr std::size_t name_size = 16;

  struct Key {
    Digest name;
    Digest cipher;
    Digest mac;
  };

  void step();
  [[nodiscard]] static int start(const Key& key, const Work& work, bool seals) noexcept;

  ThreadMutex mutex_;
  Clock::time_point period_end_;
  Digest seed_{};  // Of the next key.
  Key current_{};
  Key previous_{};
};

}  // namespace mt::detail
