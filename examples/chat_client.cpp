// Joins the room of chat_server: it sends each line of its input, and prints the room's.

#include <chat.mt.h>
#include <micro_thread/micro_thread.h>

#include <iostream>

namespace {

using Call = mt::grpc::ClientReaderWriter<chat::Line, chat::Line>;

// Reading the terminal would block the scheduler, so another thread does it.
mt::Result<std::string> read_input() {
  return mt::offload_abandonable([]() -> mt::Result<std::string> {
    if (std::string text; std::getline(std::cin, text)) return text;
    return mt::Error(mt::Errc::end_of_stream, "read the input");
  });
}

void speak(Call& call, const std::string& author) {
  chat::Line line;
  line.set_author(author);
  while (const auto text = read_input()) {
    line.set_text(*text);
    if (!call.write(line)) return;
  }
  call.close_write();
}

mt::Result<void> join(std::string_view address, const std::string& author) {
  mt::Result<Call> call = chat::RoomClient(address).Join();
  if (!call) return call.error();
  const auto speaking = mt::spawn([&] { speak(*call, author); }).value();
  while (const auto line = call->read())
    std::cout << line->author() << ": " << line->text() << '\n' << std::flush;
  return call->status();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: chat_client ADDRESS NAME\n";
    return 2;
  }
  return mt::run([&] {
    const mt::Result<void> done = join(argv[1], argv[2]);
    if (!done) std::cerr << done.error() << '\n';
    return done ? 0 : 1;
  });
}
