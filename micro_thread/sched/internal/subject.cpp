#include <micro_thread/sched/internal/subject.h>

#include <fmt/format.h>

namespace mt::detail {
namespace {

void give_address(const void* object, WaitText& text) { text.subject = fmt::to_string(object); }
void give_name(const void* name, WaitText& text) { text.subject = *static_cast<const std::string*>(name); }

constexpr Subject::Kind nameless{WaitClass::other, give_address};
constexpr Subject::Kind named_mailbox{WaitClass::other, give_name};
constexpr Subject::Kind named_callee{WaitClass::backend, give_name};

}  // namespace

Subject Subject::at(const void* object) noexcept { return {&nameless, object}; }
Subject Subject::mailbox(const std::string& name) noexcept { return {&named_mailbox, &name}; }
Subject Subject::callee(const std::string& name) noexcept { return {&named_callee, &name}; }

}  // namespace mt::detail
