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
template <class T>
concept SettingType = std::constructible_from<SettingValue, std::in_place_type_t<T>>;
[[nodiscard]] SettingValue setting_value(const Blueprint& blueprint, std::size_t slot);
}  // namespace detail::frame

/// One of the program's own settings; `App::setting` makes it. Copy it into handlers.
template <class T>
class Setting {
  static_assert(detail::frame::SettingType<T>,
                "A setting is a bool, std::int64_t, double, std::string, mt::Duration, mt::Endpoint, or a "
                "std::vector of strings or of Endpoints");

 public:
  /// The value now; a reload may change it. Any thread may ask, for as long as the App lives. Before `run` or
  /// `start` has read the flags and the file, it throws `std::logic_error`.
  [[nodiscard]] T get() const { return std::get<T>(detail::frame::setting_value(*blueprint_, slot_)); }

 private:
  friend class App;
  Setting(const detail::frame::Blueprint* blueprint, std::size_t slot) noexcept
      : blueprint_(blueprint), slot_(slot) {}

  const detail::frame::Blueprint* blueprint_;
  std::size_t slot_;
};

}  // namespace mt
