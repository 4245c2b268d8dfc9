#include <micro_thread/redis/error.h>

namespace mt::redis {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "redis"; }
  [[nodiscard]] std::string message(int value) const override {
    return static_cast<Code>(value) == Code::wrong_type ? "The key holds another type" : "Redis refused it";
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const Category category;
  return category;
}

}  // namespace mt::redis
