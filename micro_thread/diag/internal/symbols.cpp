#include <micro_thread/diag/internal/symbols.h>

#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/core/demangle.hpp>

namespace mt::detail {
namespace {

constexpr std::size_t longest_function = 240;

// Not the standard search for debug files, which may ask a debuginfod server.
constexpr Dwfl_Callbacks local_files{dwfl_linux_proc_find_elf, dwfl_build_id_find_debuginfo, nullptr,
                                     nullptr};

std::string_view file_name(std::string_view path) noexcept { return path.substr(path.rfind('/') + 1); }

bool is_plumbing(std::string_view frame) noexcept {
  constexpr std::array starts{
      "mt::detail::Switcher::", "mt::detail::Scheduler::", "mt::detail::ContextStart::",
      "mt::detail::(anonymous namespace)::balanced_jump", "make_fcontext"};
  return std::ranges::any_of(starts, [&](const char* start) { return frame.starts_with(start); });
}

}  // namespace

void Symbols::End::operator()(Dwfl* session) const noexcept { dwfl_end(session); }

std::string Symbols::look_up(std::uintptr_t address) {
  if (!session_) {
    session_.reset(dwfl_begin(&local_files));
    if (!session_) throw std::bad_alloc();
    dwfl_linux_proc_report(session_.get(), ::getpid());
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }
  Dwfl_Module* module = dwfl_addrmodule(session_.get(), address);
  if (module == nullptr) return fmt::format("{:#x}", address);
  Dwarf_Addr start = 0;
  const char* path = dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  const char* symbol = dwfl_module_addrname(module, address);
  if (symbol == nullptr) return fmt::format("{}+{:#x}", file_name(path), address - start);

  std::string text = boost::core::demangle(symbol);
  if (text.size() > longest_function) text.replace(longest_function, std::string::npos, "...");
  int line = 0;
  if (const char* source =
          dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr, nullptr, nullptr))
    text += fmt::format(" at {}:{}", file_name(source), line);
  return text;
}

const std::string& Symbols::name(std::uintptr_t address) {
  std::string& text = known_[address];
  if (text.empty()) text = look_up(address);
  return text;
}

std::vector<std::string> Symbols::backtrace(std::span<const std::uintptr_t> frames) {
  while (frames.size() > 1 && is_plumbing(name(frames.front()))) frames = frames.subspan(1);
  while (frames.size() > 1 && is_plumbing(name(frames.back()))) frames = frames.first(frames.size() - 1);
  std::vector<std::string> names;
  names.reserve(frames.size());
  for (const std::uintptr_t address : frames) names.push_back(name(address));
  return names;
}

}  // namespace mt::detail
