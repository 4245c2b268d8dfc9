#pragma once

#include "deployment.h"

namespace servers {

inline mt::Endpoint admin_of(const Deployment& server) {
  constexpr std::string_view lead = "the admin pages are on ";
  const std::string log = server.log();
  const std::size_t begin = log.rfind(lead) + lead.size();
  return mt::Endpoint::parse(log.substr(begin, log.find('"', begin) - begin)).value();
}

struct Page {
  int status;
  std::string body;
};

inline Page fetch(const Deployment& server, std::string_view target, std::string_view method = "GET") {
  mt::Stream stream = mt::connect(admin_of(server), patience).value();
  stream.write_all(fmt::format("{} {} HTTP/1.1\r\nHost: localhost\r\n\r\n", method, target), patience)
      .value();
  std::string text;
  std::string room(65536, '\0');
  for (mt::Result<std::size_t> got = 0; (got = stream.read_some(room, patience)) && *got != 0;)
    text.append(room, 0, *got);
  return {std::stoi(text.substr(text.find(' '))), text.substr(text.find("\r\n\r\n") + 4)};
}

}  // namespace servers
