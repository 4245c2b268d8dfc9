// The echo scenario on Boost.Asio. It serves a free loopback port until its parent ends.
//
// One thread, so no locks or strands; a concrete executor type, so no type erasure; callbacks that own their
// session, so no reference counts; and one read for header and body. Asio recycles each operation's memory.

#include <common/program.h>
#include <servers/frames.h>

#include <utility>  // Boost 1.74's Asio uses std::exchange without it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <iostream>

namespace bench {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;
using Acceptor = asio::basic_socket_acceptor<tcp, asio::io_context::executor_type>;

struct Session {
  Socket socket;
  FrameSpace input{};
};

void read_frames(std::unique_ptr<Session> session);

void write_frames(std::unique_ptr<Session> session, std::span<char> frames) {
  Socket& socket = session->socket;
  asio::async_write(socket, asio::buffer(frames.data(), frames.size()),
                    [own = std::move(session)](error_code error, std::size_t count) mutable {
                      if (error) return;
                      own->input.consume(count);
                      read_frames(std::move(own));
                    });
}

void read_frames(std::unique_ptr<Session> session) {
  Socket& socket = session->socket;
  const std::span<char> room = session->input.room();
  socket.async_read_some(asio::buffer(room.data(), room.size()),
                         [own = std::move(session)](error_code error, std::size_t count) mutable {
                           if (error) return;
                           const std::span<char> frames = own->input.commit(count);
                           if (frames.empty()) return read_frames(std::move(own));
                           write_frames(std::move(own), frames);
                         });
}

void accept_next(Acceptor& acceptor) {
  acceptor.async_accept([&acceptor](error_code error, Socket socket) {
    if (error) throw boost::system::system_error(error, "accept");
    socket.set_option(tcp::no_delay(true));
    read_frames(std::make_unique<Session>(Session{std::move(socket)}));
    accept_next(acceptor);
  });
}

}  // namespace
}  // namespace bench

int main(int /*argc*/, char** argv) try {
  bench::prepare_process();
  boost::asio::io_context context(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
  bench::Acceptor acceptor(context.get_executor(), {boost::asio::ip::address_v4::loopback(), 0});
  bench::accept_next(acceptor);
  context.run();
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
