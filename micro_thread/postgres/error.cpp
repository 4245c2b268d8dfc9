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
  [[nodiscard]] std::string message(int value) const override {
    switch (static_cast<Code>(value)) {
      case Code::null: return "The value is NULL";
      case Code::mismatch: return "The value does not fit the type";
      case Code::no_such_column: return "The columns are not as asked for";
      case Code::no_rows: return "The query gave no row";
      case Code::too_many_rows: return "The query gave more than one row";
      case Code::connection_failed: return "The connection failed";
      default: return "SQLSTATE " + sqlstate_of(value < 0 ? 0 : value);
    }
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const Category category;
  return category;
}

std::string sqlstate(const Error& error) {
  const std::error_code code = error.code();
  return code.category() == error_category() && code.value() > 0 ? sqlstate_of(code.value()) : "";
}

}  // namespace mt::postgres
