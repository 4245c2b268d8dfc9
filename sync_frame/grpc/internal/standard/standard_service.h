#pragma once

#include <sync_frame/grpc/internal/standard/standard.h>

namespace google::protobuf {
class FileDescriptor;
}

namespace mt::detail::frame {

class Config;

/// One of the frame's own services, which a config key turns on.
class StandardService : public grpc::Service {
 public:
  [[nodiscard]] virtual bool is_on(const Config& config) const noexcept = 0;
  /// The file that declares it, in a private package.
  [[nodiscard]] virtual const google::protobuf::FileDescriptor& private_file() const = 0;

 protected:
  StandardService(const grpc::ServiceDefinition& definition, const Blueprint& blueprint,
                  const GrpcServices& served) noexcept
      : Service(definition), blueprint_(blueprint), served_(served) {}

  /// Fails with UNIMPLEMENTED if it is turned off.
  [[nodiscard]] Result<void> check_on() const;
  /// Whether the listener serves a service of that full name now.
  [[nodiscard]] bool is_offered(std::string_view name) const;
  [[nodiscard]] const GrpcServices& served() const noexcept { return served_; }

  /// Call it once the worker is stopping. It parks for a moment, and gives the status that ends a stream
  /// which would otherwise hold up the drain.
  [[nodiscard]] Error take_leave() const;

 private:
  const Blueprint& blueprint_;
  const GrpcServices& served_;
};

}  // namespace mt::detail::frame
