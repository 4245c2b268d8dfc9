// grpc++ in the gRPC scenarios, with one completion queue on one thread. It runs as `server`, on a free
// loopback port, or as SCENARIO WIDTH ITERATIONS PORT.

#include <bench.grpc.pb.h>
#include <common/measure.h>
#include <grpcpp/grpcpp.h>
#include <rpc/work.h>

#include <deque>
#include <functional>
#include <iostream>
#include <optional>

namespace bench {
namespace {

/// What a tag of the completion queue points to.
using Step = std::function<void(bool ok)>;

void run_next(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  require(queue.Next(&tag, &ok), "the completion queue was shut down");
  (*static_cast<Step*>(tag))(ok);
}

void check_status(const grpc::Status& status) {
  if (!status.ok()) throw std::runtime_error("a call failed: " + status.error_message());
}

/// Serves one call after another.
class Greeter {
 public:
  Greeter(helloworld::Greeter::AsyncService& service, grpc::ServerCompletionQueue& queue)
      : service_(service), queue_(queue) {
    await_call();
  }

 private:
  void await_call() {
    writer_.reset();
    writer_.emplace(&context_.emplace());
    service_.RequestSayHello(&*context_, &request_, &*writer_, &queue_, &queue_, &requested_);
  }

  void reply() {
    reply_.mutable_message()->assign(hello).append(request_.name());
    writer_->Finish(reply_, grpc::Status::OK, &finished_);
  }

  helloworld::Greeter::AsyncService& service_;
  grpc::ServerCompletionQueue& queue_;
  std::optional<grpc::ServerContext> context_;
  std::optional<grpc::ServerAsyncResponseWriter<helloworld::Greeting>> writer_;
  helloworld::Person request_;
  helloworld::Greeting reply_;
  Step requested_ = [this](bool ok) { ok ? reply() : await_call(); };
  Step finished_ = [this](bool /*ok*/) { await_call(); };
};

[[noreturn]] void serve() {
  helloworld::Greeter::AsyncService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials()).RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  require(server != nullptr, "the server did not start");
  std::deque<Greeter> greeters;
  while (greeters.size() < 512) greeters.emplace_back(service, *queue);  // No call has to wait for one.
  while (true) run_next(*queue);
}

/// What the callers of one run share.
struct Client {
  explicit Client(std::uint16_t port) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);  // Or each message is kept for another try.
    const auto channel = grpc::CreateCustomChannel("ipv4:127.0.0.1:" + std::to_string(port),
                                                   grpc::InsecureChannelCredentials(), arguments);
    greeter = helloworld::Greeter::NewStub(channel);
    mirror = helloworld::Mirror::NewStub(channel);
  }

  std::unique_ptr<helloworld::Greeter::Stub> greeter;
  std::unique_ptr<helloworld::Mirror::Stub> mirror;
  grpc::CompletionQueue queue;
  std::size_t ended = 0;
};

class UnaryCaller {
 public:
  UnaryCaller(Client& client, std::size_t calls) : client_(client), left_(calls) { call(); }

 private:
  void call() {
    reader_.reset();
    context_.emplace().set_deadline(std::chrono::system_clock::now() + call_timeout);
    set_unique_name(*request_.mutable_name());
    reader_ = client_.greeter->AsyncSayHello(&*context_, request_, &client_.queue);
    reader_->Finish(&reply_, &status_, &finished_);
  }

  void check() {
    check_status(status_);
    check_greeting(reply_.message(), request_.name());
    if (--left_ == 0) {
      ++client_.ended;
    } else {
      call();
    }
  }

  Client& client_;
  std::size_t left_;
  std::optional<grpc::ClientContext> context_;
  std::unique_ptr<grpc::ClientAsyncResponseReader<helloworld::Greeting>> reader_;
  helloworld::Person request_;
  helloworld::Greeting reply_;
  grpc::Status status_;
  Step finished_ = [this](bool /*ok*/) { check(); };
};

template <std::size_t Size>
class Streamer {
 public:
  Streamer(Client& client, std::size_t messages) : client_(client), chunks_(Size, messages) {
    context_.set_deadline(std::chrono::system_clock::now() + stream_timeout);
    stream_ = client.mirror->AsyncEcho(&context_, &client.queue, &started_);
  }

 private:
  void write(bool ok) {
    if (!ok || chunks_.all_sent()) return end_half();
    chunks_.fill(*request_.mutable_data());
    // Without the hint, each message would be a system call.
    if (!chunks_.all_sent())
      return stream_->Write(request_, grpc::WriteOptions().set_buffer_hint(), &written_);
    stream_->WriteLast(request_, {}, &written_);
  }

  void read(bool ok) {
    if (!ok) return end_half();
    chunks_.check(reply_.data());
    stream_->Read(&reply_, &read_);
  }

  void end_half() {
    if (--open_halves_ == 0) stream_->Finish(&status_, &finished_);
  }

  Client& client_;
  Chunks chunks_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<helloworld::Chunk, helloworld::Chunk>> stream_;
  helloworld::Chunk request_;
  helloworld::Chunk reply_;
  grpc::Status status_;
  int open_halves_ = 2;
  Step written_ = [this](bool ok) { write(ok); };
  Step read_ = [this](bool ok) { read(ok); };
  Step started_ = [this](bool ok) {
    stream_->Read(&reply_, &read_);
    write(ok);
  };
  Step finished_ = [this](bool /*ok*/) {
    check_status(status_);
    chunks_.check_end();
    ++client_.ended;
  };
};

template <class Caller>
double measure_callers(const Work& work) {
  Client client(work.port);
  return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) {
    std::deque<Caller> callers;
    while (callers.size() < work.width) callers.emplace_back(client, iterations);
    for (client.ended = 0; client.ended < work.width;) run_next(client.queue);
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  using namespace bench;
  prepare_process();
  if (argc == 2 && std::string_view(argv[1]) == "server") serve();
  return run_program(argc, argv,
                     {{"grpc_call", measure_callers<UnaryCaller>},
                      {"grpc_stream", measure_callers<Streamer<message_size>>},
                      {"grpc_stream_large", measure_callers<Streamer<large_message_size>>}});
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
