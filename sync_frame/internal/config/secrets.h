#pragma once

// What is shown in place of a key's text, where that may hold a secret.

#include <string>

namespace mt::detail::frame {

[[nodiscard]] std::string conceal_all(const std::string& text);
/// A URL without its user, password and query.
[[nodiscard]] std::string conceal_user(const std::string& url);
/// For PostgreSQL's URLs and connection strings.
[[nodiscard]] std::string conceal_login(const std::string& text);
/// For "Name: value".
[[nodiscard]] std::string conceal_value(const std::string& pair);

using Conceal = std::string (*)(const std::string& text);

/// For a program's own text setting. All is hidden if its name has a word such as "password". Of any other,
/// only a password in a URL or a connection string is.
[[nodiscard]] Conceal conceal_for_setting(std::string_view name);

}  // namespace mt::detail::frame
