#pragma once

// Certificates and keys from PEM text. Blocks of other kinds, and text between blocks, are skipped.

#include <micro_thread/tls/detail/files.h>
#include <micro_thread/tls/internal/openssl.h>

#include <vector>

namespace mt::detail {

inline constexpr const char* certificate_step = "load the certificate";
inline constexpr const char* key_step = "load the key";
inline constexpr const char* ca_step = "load the authorities";

/// `tls::Code::bad_file`, naming the file.
[[nodiscard]] Error file_error(const TlsFiles::File& file, const char* step);

/// At least one.
[[nodiscard]] Result<std::vector<Owned<X509>>> parse_certificates(const TlsFiles::File& file,
                                                                  const char* step);
[[nodiscard]] Result<Owned<EVP_PKEY>> parse_key(const TlsFiles::File& file);

}  // namespace mt::detail
