#pragma once

#include <sync_frame/grpc/internal/standard/standard.h>
#include <sync_frame/grpc_options.h>
#include <sync_frame/internal/http/http_protocol.h>

#include <unordered_map>

namespace mt::detail::frame {

struct ServedMethod : grpc::Method {
  [[nodiscard]] bool is_streaming() const noexcept { return client_streams || server_streams; }

  const grpc::Service* service = nullptr;  ///< Null for the one that stands for all that are unknown.
  decltype(grpc::ServerMethod::run) run = nullptr;
  std::string_view short_name{};  ///< What fits a micro-thread's name.
  mt::grpc::MethodOptions options{};
  std::size_t index = 0;
};

/// One listener's gRPC services. It may change until the server starts.
class MethodTable final : public CallRouter {
 public:
  /// It begins with the standard services.
  MethodTable(const Blueprint& blueprint, Router& router);

  /// It replaces a standard service of its name. Throws `std::invalid_argument`.
  void add(std::shared_ptr<const grpc::Service> service, const mt::grpc::ServerOptions& options);

  std::vector<std::string> names() const override;
  Http2Stream* new_call(const HttpRequest& head, Http2Connection& connection) const override;
  /// Its place among the protocol's `route_names`.
  [[nodiscard]] std::uint32_t route_of(const ServedMethod& method) const noexcept {
    return static_cast<std::uint32_t>(router_.size() + method.index);
  }

 private:
  void add_method(const grpc::Service& service, const grpc::ServerMethod& method,
                  mt::grpc::MethodOptions options);
  void remove_standard(std::string_view name);
  [[nodiscard]] bool has_route_for(const HttpRequest& head) const;

  const Blueprint& blueprint_;
  Router& router_;
  GrpcServices services_;
  GrpcServices standard_;
  ServedMethod unknown_{{.path = "/unknown"}, nullptr, nullptr, "request"};
  std::unordered_map<std::string_view, ServedMethod> methods_;
  std::vector<std::string> names_{std::string(unknown_.path)};
};

}  // namespace mt::detail::frame
