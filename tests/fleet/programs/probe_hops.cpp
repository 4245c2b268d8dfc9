// Plays each hop of one request: HTTP, then gRPC twice, then Redis and PostgreSQL. None of it mentions a
// header.

#include <chat.mt.h>
#include <helloworld.mt.h>
#include <micro_thread/postgres/pool.h>
#include <micro_thread/redis/client.h>
#include <sync_frame/sync_frame.h>

namespace {

mt::Result<helloworld::HelloReply> call_hop(const helloworld::GreeterClient& next, const char* role) {
  helloworld::HelloRequest request;
  request.set_name(role);
  return next.SayHello(request);
}

struct Hop : helloworld::GreeterService {
  explicit Hop(mt::App& app)
      : next(app.client<helloworld::GreeterClient>("next")),
        cache(app.client<mt::redis::Client>("cache")),
        db(app.client<mt::postgres::Pool>("db")) {}

  mt::Result<helloworld::HelloReply> SayHello(const helloworld::HelloRequest& request) const override {
    if (request.name() == "middle") return call_hop(*next, "store");
    cache->call({"SET", "key", "hunter2"}).value();
    mt::exec_all_task([] {}, [&] { db->query("SELECT pg_sleep(0.05), 'hunter2'").value(); });
    auto transaction = db->begin().value();
    std::ignore = transaction.query("-- hunter2\n /* hunter2 */ UPDATE hunter2 SET a = 1");
    mt::log::info("stored");
    helloworld::HelloReply reply;
    reply.set_message(std::string(mt::RequestContext::current().get("baggage").value_or("")));
    return reply;
  }

  mt::PerWorker<helloworld::GreeterClient> next;
  mt::PerWorker<mt::redis::Client> cache;
  mt::PerWorker<mt::postgres::Pool> db;
};

struct EmptyRoom : chat::RoomService {
  mt::Result<void> Join(mt::grpc::Reader<chat::Line>& /*in*/,
                        mt::grpc::Writer<chat::Line>& /*out*/) const override {
    return mt::grpc::error(mt::grpc::Code::not_found, "hunter2");
  }
};

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  const Hop hop(app);
  app.set_default("backends.next.addresses", "unix:@unused");
  app.set_default("backends.cache.addresses", "unix:@unused");
  app.set_default("backends.db.addresses", "unix:/unused");
  app.serve_grpc(hop);
  const auto order = [=](const mt::HttpRequest& request) {
    const mt::Span span("price the order");
    span.set("order", request.param("id"));
    return mt::HttpResponse{.body = call_hop(*hop.next, "middle").value().message()};
  };
  const auto name = [](const mt::HttpRequest& request) {
    const mt::Span span(request.param("text"));
    span.set(request.param("text"), request.param("text"));
    span.fail(request.param("text"));
    return mt::HttpResponse();
  };
  app.serve_grpc(EmptyRoom());
  const auto join = [&app](const mt::HttpRequest&) {
    const chat::RoomClient room(app.address().to_string());
    return mt::HttpResponse{.status = room.Join().value().read() ? 200 : 404};
  };
  app.serve_http({{"GET", "/join", join}, {"GET", "/orders/{id}", order}, {"GET", "/name/{text}", name}});
  return app.run();
}
