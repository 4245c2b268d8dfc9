#include <sync_frame/grpc/internal/standard/health.h>

#include <mt_private/health.pb.h>
#include <sync_frame/grpc/internal/standard/standard_service.h>
#include <sync_frame/internal/worker/worker.h>

namespace mt::detail::frame {
namespace {

using health::HealthCheckRequest;
using health::HealthCheckResponse;

HealthCheckResponse saying(HealthCheckResponse::ServingStatus status) {
  HealthCheckResponse response;
  response.set_status(status);
  return response;
}

// /readyz asks whether any worker takes connections, and the one that answers does until it stops. If it only
// retires, its successor already does, and a balancer must not drop the address.
HealthCheckResponse::ServingStatus readiness() {
  const Worker& worker = Worker::current();
  return worker.unready.is_set() && !worker.is_retiring ? HealthCheckResponse::NOT_SERVING
                                                        : HealthCheckResponse::SERVING;
}

class Health final : public StandardService {
 public:
  Health(const Blueprint& blueprint, const GrpcServices& served) noexcept;

  bool is_on(const Config& config) const noexcept override { return config.grpc.health; }
  const google::protobuf::FileDescriptor& private_file() const override {
    return *HealthCheckRequest::descriptor()->file();
  }

  Result<HealthCheckResponse> check(const HealthCheckRequest& request) const {
    if (auto on = check_on(); !on) return on.error();
    if (!knows(request)) return mt::grpc::error(grpc::Code::not_found, "no service has that name");
    return saying(readiness());
  }

  Result<void> watch(const HealthCheckRequest& request, mt::grpc::Writer<HealthCheckResponse>& out) const {
    if (auto on = check_on(); !on) return on;
    const bool is_known = knows(request);
    const auto first = is_known ? readiness() : HealthCheckResponse::SERVICE_UNKNOWN;
    Result<void> done = out.write(saying(first));
    if (done) done = Worker::current().unready.wait();
    if (done && is_known && readiness() != first) done = out.write(saying(readiness()));
    if (done) done = Worker::current().stopping.wait();
    // It is usual for a watch to end by its client's deadline or cancel, so that is no failure to log.
    return done ? take_leave() : mt::grpc::error(mt::grpc::code_of(done.error()));
  }

 private:
  bool knows(const HealthCheckRequest& request) const {
    return request.service().empty() || is_offered(request.service());
  }
};

constexpr std::array<grpc::ServerMethod, 2> health_methods{
    {{{.path = "/grpc.health.v1.Health/Check"}, grpc::run_method<Health, &Health::check>},
     {{.path = "/grpc.health.v1.Health/Watch", .server_streams = true},
      grpc::run_method<Health, &Health::watch>}}};

constexpr grpc::ServiceDefinition health_definition{"grpc.health.v1.Health", health_methods,
                                                    &descriptor_table_mt_5fprivate_2fhealth_2eproto};

Health::Health(const Blueprint& blueprint, const GrpcServices& served) noexcept
    : StandardService(health_definition, blueprint, served) {}

}  // namespace

std::shared_ptr<const grpc::Service> health_service(const Blueprint& blueprint, const GrpcServices& served) {
  return std::make_shared<const Health>(blueprint, served);
}

}  // namespace mt::detail::frame
