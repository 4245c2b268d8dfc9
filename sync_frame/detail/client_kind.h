#pragma once

#include <micro_thread/client/detail/option_keys.h>

#include <any>

namespace mt::detail::frame {

/// What `App::client` takes: a class with the options and the life of a Backend, whose library defines
/// `option_keys` for it. Making one connects to nothing, and throws BadResult for a bad option.
template <class T>
concept ConfigurableClient = requires(T client, typename T::Options options) {
  T(options);
  { client.configure(options) } -> std::same_as<Result<void>>;
};

/// Such a class, without its type. Each `std::any` holds its options.
struct ClientKind {
  template <ConfigurableClient T>
  [[nodiscard]] static ClientKind of() noexcept {
    using Options = typename T::Options;
    return {[](std::any& options) { return option_keys(std::any_cast<Options&>(options)); },
            [](const std::any& options) { const T unused(std::any_cast<const Options&>(options)); }};
  }

  OptionKeys (*keys)(std::any& options);
  void (*try_options)(const std::any& options);
};

}  // namespace mt::detail::frame
