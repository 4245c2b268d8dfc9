#include <micro_thread/postgres/error.h>

namespace mt::postgres {
namespace {

std::string sqlstate_of(int value) {
  std::string text(5, '0');
  for (auto digit = text.rbegin(); digit != text.rend(); ++digit, value /= 36)
    *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[value % 36];
  return text;
}

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "postgres"; }
  [[nodiscard]] std::string message(int value) const override { return "SQLSTATE " + sqlstate_of(value); }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const Category category;
  return category;
}

std::string sqlstate(const Error& error) {
  return error.code().category() == error_category() ? sqlstate_of(error.code().value()) : "";
}

}  // namespace mt::postgres
