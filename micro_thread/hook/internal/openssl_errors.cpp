#include <micro_thread/hook/internal/openssl_errors.h>

#include <micro_thread/sched/internal/scheduler.h>

#include <map>

// Weak, so that the hooks need neither OpenSSL 3 nor its headers.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] unsigned long ERR_peek_error();
[[gnu::weak]] unsigned long ERR_get_error_all(const char** file, int* line, const char** function,
                                              const char** data, int* flags);
[[gnu::weak]] void ERR_clear_error();
[[gnu::weak]] void ERR_new();
[[gnu::weak]] void ERR_set_debug(const char* file, int line, const char* function);
[[gnu::weak]] void ERR_set_error(int library, int reason, const char* format, ...);
}
// NOLINTEND(readability-identifier-naming)

namespace mt::detail::hook {
namespace {

struct OpenSslError {
  unsigned long code;
  std::string file;
  int line;
  std::string function;
  std::string data;
};

using KeptErrors = std::map<const MicroThread*, std::vector<OpenSslError>>;
MT_THREAD_LOCAL KeptErrors* kept_errors = nullptr;  // Null while there are none.

[[gnu::noinline]] void keep_errors_of(const MicroThread& thread) noexcept try {
  if (thread.state == MicroThread::State::idle) return ERR_clear_error();
  if (kept_errors == nullptr) kept_errors = new KeptErrors;
  std::vector<OpenSslError>& errors = (*kept_errors)[&thread];
  const char* file = nullptr;
  const char* function = nullptr;
  const char* data = nullptr;
  int line = 0;
  while (const unsigned long code = ERR_get_error_all(&file, &line, &function, &data, nullptr))
    errors.push_back({code, file, line, function, data});
} catch (const std::bad_alloc&) {
  ERR_clear_error();
}

void raise_again(const OpenSslError& error) noexcept {
  // How OpenSSL 3 packs a code: an `errno` under a flag, or else a library above a reason.
  constexpr unsigned long system_flag = 1UL << 31U;
  constexpr int system_library = 2;
  constexpr unsigned reason_bits = 23;
  const bool is_errno = (error.code & system_flag) != 0;
  ERR_new();
  ERR_set_debug(error.file.c_str(), error.line, error.function.c_str());
  ERR_set_error(is_errno ? system_library : static_cast<int>(error.code >> reason_bits),
                static_cast<int>(error.code & ((is_errno ? system_flag : 1UL << reason_bits) - 1)),
                error.data.empty() ? nullptr : "%s", error.data.c_str());
}

}  // namespace

void put_away_openssl_errors(const MicroThread& thread) noexcept {
  if (ERR_new == nullptr) return;
  const NoPark guard("OpenSSL");
  if (ERR_peek_error() != 0) keep_errors_of(thread);
}

void bring_back_openssl_errors(const MicroThread& thread) noexcept {
  if (kept_errors == nullptr) return;
  const NoPark guard("OpenSSL");
  if (const auto entry = kept_errors->extract(&thread)) std::ranges::for_each(entry.mapped(), raise_again);
  if (kept_errors->empty()) delete std::exchange(kept_errors, nullptr);
}

bool keeps_openssl_errors() noexcept { return kept_errors != nullptr; }

}  // namespace mt::detail::hook
