#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <filesystem>

#include "load/mocks.h"

namespace {

/// The real program. Waiting for it parks, so that the test's mock servers keep running.
class MtLoad {
 public:
  explicit MtLoad(std::vector<std::string> words) {
    words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe").replace_filename("mt-load"));
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err_, STDERR_FILENO);
    const int error = posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::system_category(), words[0]);
  }
  MtLoad(const MtLoad&) = delete;
  MtLoad& operator=(const MtLoad&) = delete;
  ~MtLoad() {
    if (!ended_ && ::kill(pid_, SIGKILL) == 0) ::waitpid(pid_, nullptr, 0);
    ::close(out_);
    ::close(err_);
  }

  void interrupt() const { ::kill(pid_, SIGINT); }
  /// -1 if it was killed, or does not end.
  int exit_status() {
    int status = 0;
    ended_ = eventually([&] { return ::waitpid(pid_, &status, WNOHANG) == pid_; });
    return ended_ && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  [[nodiscard]] std::string out() const { return text_of(out_); }
  [[nodiscard]] std::string err() const { return text_of(err_); }

 private:
  static std::string text_of(int fd) {
    std::string text(16384, '\0');
    text.resize(static_cast<std::size_t>(::pread(fd, text.data(), text.size(), 0)));
    return text;
  }

  int out_ = ::memfd_create("out", MFD_CLOEXEC);
  int err_ = ::memfd_create("err", MFD_CLOEXEC);
  pid_t pid_ = 0;
  bool ended_ = false;
};

}  // namespace

REAL_TEST(Program, PrintsJsonAndExitsWithZero) {
  const FrameServer server;
  MtLoad program({server.address().to_string(), "-n", "50", "--timeout", "20s", "--json"});
  EXPECT_EQ(program.exit_status(), 0);
  EXPECT_THAT(program.out(), testing::StartsWith(R"({"requests":50,"failed":0,"ok":50,)"));
  EXPECT_THAT(program.out(), HasSubstr(R"("p99.9":)"));
}

REAL_TEST(Program, ExitsWithOneAndSaysWhyIfARequestFails) {
  const ClosedPort port;
  MtLoad program({port.address().to_string(), "-n", "2"});
  EXPECT_EQ(program.exit_status(), 1);
  EXPECT_THAT(program.out(), HasSubstr("2 failed"));
  EXPECT_THAT(program.out(), HasSubstr("Connection refused"));
}

REAL_TEST(Program, ShowsProgressAndSumsUpAfterSigint) {
  const FrameServer server;
  MtLoad program({server.address().to_string(), "-d", "1m", "-r", "100", "--timeout", "20s"});
  ASSERT_TRUE(eventually([&] { return program.err().find("ok/s") != std::string::npos; }));
  program.interrupt();
  EXPECT_EQ(program.exit_status(), 0);
  EXPECT_THAT(program.out(), HasSubstr("0 failed (interrupted)"));
}

REAL_TEST(Program, NamesABadFlagAndExitsWithTwo) {
  const ClosedPort port;
  const std::vector<std::vector<std::string>> mistakes{{"--connections", "0"},
                                                       {"--connections", "-1"},
                                                       {"--rate", "nan"},
                                                       {"--duration", "5x"},
                                                       {"--timeout", "0"},
                                                       {"--size", "7"},
                                                       {"--protocol", "ftp"},
                                                       {"--path", "/"},
                                                       {"--threads", "17"},
                                                       {"--no-such-flag"},
                                                       {"--size", "70000", "-p", "udp"},
                                                       {"--header", "A: b\r\nC: d", "-p", "http"}};
  for (std::vector<std::string> words : mistakes) {
    words.insert(words.begin(), port.address().to_string());
    MtLoad program(words);
    EXPECT_EQ(program.exit_status(), 2) << words[1];
    EXPECT_THAT(program.err(), HasSubstr(words[1]));
  }
  EXPECT_EQ(MtLoad({}).exit_status(), 2);
  EXPECT_EQ(MtLoad({"127.0.0.1"}).exit_status(), 2);
}
