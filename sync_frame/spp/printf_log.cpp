#include <sync_frame/log.h>
#include <sync_frame/spp/sppincl.h>

#include <array>
#include <cstdarg>

namespace tbase::tlog {
namespace {

void write_line(int level, const char* format, std::va_list arguments) {
  using mt::log::Level;
  const Level ours = level < LOG_INFO ? Level::debug : level == LOG_INFO ? Level::info : Level::error;
  if (!mt::log::enabled(ours)) return;
  std::array<char, 4096> text{};  // Longer than the log lets a message be.
  (void)std::vsnprintf(text.data(), text.size(), format, arguments);
  std::string_view line(text.data());
  while (line.ends_with('\n')) line.remove_suffix(1);
  mt::log::write(ours, line);
}

}  // namespace

#define MT_DEFINE_LOG_FUNCTION(name)              \
  void name(int level, const char* format, ...) { \
    std::va_list arguments;                       \
    va_start(arguments, format);                  \
    write_line(level, format, arguments);         \
    va_end(arguments);                            \
  }

MT_DEFINE_LOG_FUNCTION(CTLog::LOG_P)
MT_DEFINE_LOG_FUNCTION(CTLog::LOG_P_PID)
MT_DEFINE_LOG_FUNCTION(CTLog::LOG_P_FILE)
MT_DEFINE_LOG_FUNCTION(CTLog::LOG_P_ALL)
MT_DEFINE_LOG_FUNCTION(SF_LOG)

}  // namespace tbase::tlog
