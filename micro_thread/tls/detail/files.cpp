#include <micro_thread/tls/detail/files.h>

#include <fcntl.h>
#include <micro_thread/base/unique_fd.h>
#include <micro_thread/tls/internal/pem.h>
#include <sys/stat.h>
#include <unistd.h>

namespace mt::detail {
namespace {

constexpr std::size_t largest_pem_file = std::size_t{4} << 20U;

Result<void> read_pem_file(TlsFiles::File& file, const char* step) {
  if (file.path.empty()) return {};
  const auto failure = [&](int error) {
    return file_error(file, step)
        .with_reason(error == ENOENT   ? "there is no such file"
                     : error == EACCES ? "permission denied"
                                       : ::strerrordesc_np(error));
  };
  const UniqueFd fd(
      ::open(file.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));  // A FIFO must not hang it.
  struct stat status{};
  if (!fd || ::fstat(fd.get(), &status) != 0) return failure(errno);
  if (!S_ISREG(status.st_mode)) return file_error(file, step).with_reason("it is not a regular file");
  std::array<char, 4096> bytes;  // NOLINT(*-member-init)
  while (file.text.size() <= largest_pem_file) {
    const ssize_t size = ::read(fd.get(), bytes.data(), bytes.size());
    if (size == 0) return {};
    if (size < 0 && errno != EINTR) return failure(errno);
    if (size > 0) file.text.append(bytes.data(), static_cast<std::size_t>(size));
  }
  return file_error(file, step).with_reason("it is too large").with_limit(largest_pem_file);
}

}  // namespace

Result<TlsFiles> TlsFiles::read(const std::string& certificate, const std::string& key,
                                const std::string& ca) {
  // Or the error would quote the key.
  for (const std::string* path : {&certificate, &key, &ca}) {
    if (path->find("-----BEGIN") != std::string::npos || path->find('\n') != std::string::npos)
      return Error(tls::Code::bad_file, "set up TLS")
          .with_reason("give the path of a PEM file, not its text");
  }
  TlsFiles files{{certificate, {}}, {key, {}}, {ca, {}}};
  if (certificate.empty() && !key.empty())
    return file_error(files.key, key_step).with_reason("a key needs a certificate");
  if (auto done = read_pem_file(files.certificate, certificate_step); !done) return done.error();
  if (auto done = read_pem_file(files.key, key_step); !done) return done.error();
  if (auto done = read_pem_file(files.ca, ca_step); !done) return done.error();
  if (key.empty()) files.key = files.certificate;
  return files;
}

std::int64_t TlsFiles::expiry() const {
  const auto chain = parse_certificates(certificate, certificate_step);
  return chain ? seconds_since_1970(*X509_get0_notAfter(chain->front().get())) : 0;
}

}  // namespace mt::detail
