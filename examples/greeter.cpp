// A gRPC server. It also has health checks and reflection, and answers JSON.
//
//   greeter --listen 127.0.0.1:50051 &
//   grpcurl -plaintext -d '{"name": "Ada"}' 127.0.0.1:50051 helloworld.Greeter/SayHello
//   curl -d '{"name": "Ada"}' 127.0.0.1:50051/helloworld.Greeter/SayHello

#include <helloworld.mt.h>
#include <sync_frame/sync_frame.h>

struct Greeter : helloworld::GreeterService {
  mt::Result<helloworld::HelloReply> SayHello(const helloworld::HelloRequest& request) const override {
    helloworld::HelloReply reply;
    reply.set_message("Hello " + request.name());
    return reply;
  }
};

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  app.serve_grpc(Greeter());
  return app.run();
}
