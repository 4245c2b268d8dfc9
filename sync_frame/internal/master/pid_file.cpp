#include <sync_frame/internal/master/pid_file.h>

#include <fcntl.h>
#include <fmt/format.h>
#include <micro_thread/base/unique_fd.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

namespace mt::detail::frame {

void write_pid_file(const std::string& path) {
  if (path.empty()) return;
  const auto status = std::filesystem::status(path);
  if (exists(status) && !is_regular_file(status))
    throw std::runtime_error(fmt::format("pid_file {:?} is not a regular file", path));

  std::string draft = path + ".XXXXXX";
  const std::string text = fmt::format("{}\n", ::getpid());
  const UniqueFd file(::mkostemp(draft.data(), O_CLOEXEC));
  if (file && ::fchmod(file.get(), 0644) == 0 &&
      std::cmp_equal(::write(file.get(), text.data(), text.size()), text.size()) &&
      ::rename(draft.c_str(), path.c_str()) == 0) {
    return;
  }
  const int why = errno;
  if (file) ::unlink(draft.c_str());
  throw std::system_error(why, std::system_category(), fmt::format("pid_file {:?}", path));
}

void remove_pid_file(const std::string& path) {
  pid_t pid = 0;
  if (std::ifstream(path) >> pid && pid == ::getpid()) ::unlink(path.c_str());
}

}  // namespace mt::detail::frame
