#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace mt {

/// A borrowed callable with the given signature, such as `FunctionRef<int(char)>`.
template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters: it allocates nothing, and must not outlive what it was made from.
template <class R, class... Args>
class FunctionRef<R(Args...)> {
 public:
  template <class F>
    requires(!std::is_same_v<std::remove_cvref_t<F>, FunctionRef> && std::is_invocable_r_v<R, F&, Args...>)
  FunctionRef(F&& function) noexcept  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : target_(const_cast<void*>(reinterpret_cast<const void*>(std::addressof(function)))),
        call_([](void* target, Args... args) -> R {
          return static_cast<R>(std::invoke(*reinterpret_cast<std::remove_reference_t<F>*>(target),
                                            std::forward<Args>(args)...));
        }) {}

  R operator()(Args... args) const { return call_(target_, std::forward<Args>(args)...); }

 private:
  void* target_;
  R (*call_)(void*, Args...);
};

}  // namespace mt
