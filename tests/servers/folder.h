#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace servers {

/// Empty if there is no such file.
inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// A temporary folder, removed with all that is in it.
class Folder {
 public:
  Folder() {
    if (::mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::system_category(), path_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }
  void write(std::string_view name, std::string_view text = {}) const { std::ofstream(*this / name) << text; }
  [[nodiscard]] std::string read(std::string_view name) const { return read_file(*this / name); }
  [[nodiscard]] bool has(std::string_view name) const { return std::filesystem::exists(*this / name); }
  void remove(std::string_view name) const { std::filesystem::remove(*this / name); }

  /// Puts a copy of `program` there in one step, as a deploy does.
  void install(std::string_view name, const std::string& program) const {
    std::filesystem::copy_file(program, *this / "draft");
    std::filesystem::rename(*this / "draft", *this / name);
  }
  void install_script(std::string_view name, std::string_view text) const {
    write("script", text);
    std::filesystem::permissions(*this / "script", std::filesystem::perms::owner_all);
    install(name, *this / "script");
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "mt-test-XXXXXX";
};

}  // namespace servers
