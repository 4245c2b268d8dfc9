#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/net/endpoint.h>

#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace mt {

namespace detail::frame {
struct Blueprint;
using SettingValue = std::variant<bool, std::int64_t, double, std::string, Duration, Endpoint,
                                  std::vector<std::string>, std::vector<Endpoint>>;
[[nodiscard]] SettingValue setting_value(const Blueprint& blueprint, std::size_t slot);
}  // namespace detail::frame

/// One of the program's own settings; `App::setting` makes it. Copy it into handlers. `T` is `bool`,
/// `std::int64_t`, `double`, `std::string`, Duration, Endpoint, or a vector of strings or of Endpoints.
template <class T>
class Setting {
 public:
  /// The value now: the default until the App starts, and a new one after a reload. Any thread may ask, for
  /// as long as the App lives.
  [[nodiscard]] T get() const { return std::get<T>(detail::frame::setting_value(*blueprint_, slot_)); }

 private:
  friend class App;
  Setting(const detail::frame::Blueprint* blueprint, std::size_t slot) noexcept
      : blueprint_(blueprint), slot_(slot) {}

  const detail::frame::Blueprint* blueprint_;
  std::size_t slot_;
};

}  // namespace mt
