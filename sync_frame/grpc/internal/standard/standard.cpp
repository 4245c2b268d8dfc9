#include <sync_frame/grpc/internal/standard/standard.h>

#include <sync_frame/grpc/internal/standard/health.h>
#include <sync_frame/grpc/internal/standard/reflection.h>

namespace mt::detail::frame {

GrpcServices standard_services(const Blueprint& blueprint, const GrpcServices& served) {
  GrpcServices services = reflection_services(blueprint, served);
  services.insert(services.begin(), health_service(blueprint, served));
  return services;
}

}  // namespace mt::detail::frame
