#include <sync_frame/grpc/internal/calls/method_table.h>

#include <sync_frame/grpc/internal/calls/call.h>
#include <sync_frame/internal/worker/blueprint.h>

namespace mt::detail::frame {
namespace {

std::string_view own_name(std::string_view path) noexcept { return path.substr(path.rfind('/') + 1); }

/// "Catalog/Get" of "/shop.Catalog/Get", or as much of its end as a micro-thread's name has room for.
std::string_view short_name(std::string_view path) noexcept {
  constexpr std::size_t longest = 31;
  path.remove_prefix(path.find_last_of("/.", path.rfind('/') - 1) + 1);
  return path.substr(path.size() - std::min(path.size(), longest));
}

void check_options(const grpc::ServiceDefinition& service, const mt::grpc::ServerOptions& options) {
  for (const auto& entry : options.methods) {
    const auto is_named = [&](const grpc::ServerMethod& one) {
      return own_name(one.method.path) == entry.first;
    };
    if (std::ranges::none_of(service.methods, is_named))
      throw std::invalid_argument(fmt::format("{} has no method {:?}", service.name, entry.first));
    if (entry.second.timeout.value_or(Duration::max()) <= Duration::zero() ||
        entry.second.max_in_flight == 0U) {
      throw std::invalid_argument(fmt::format("the timeout and the max_in_flight of {}/{} must be positive",
                                              service.name, entry.first));
    }
  }
}

}  // namespace

MethodTable::MethodTable(const Blueprint& blueprint, Router& router)
    : blueprint_(blueprint), router_(router) {
  GrpcServices standard = standard_services(blueprint, services_);
  for (const std::shared_ptr<const grpc::Service>& service : standard) add(service, {});
  standard_ = std::move(standard);
}

void MethodTable::remove_standard(std::string_view name) {
  const auto is_named = [name](const auto& service) { return definition_of(*service).name == name; };
  const auto old = std::ranges::find_if(services_, is_named);
  if (old == services_.end()) return;
  if (std::ranges::find(standard_, *old) == standard_.end())
    throw std::invalid_argument(fmt::format("the listener serves {} already", name));
  for (const grpc::ServerMethod& method : definition_of(**old).methods) {
    std::erase(names_, method.method.path);
    methods_.erase(method.method.path);
  }
  services_.erase(old);
  for (std::size_t index = 1; index < names_.size(); ++index) methods_.at(names_[index]).index = index;
}

void MethodTable::add(std::shared_ptr<const grpc::Service> service, const mt::grpc::ServerOptions& options) {
  const grpc::ServiceDefinition& definition = definition_of(*service);
  check_options(definition, options);
  remove_standard(definition.name);
  const grpc::Service& added = *services_.emplace_back(std::move(service));
  for (const grpc::ServerMethod& method : definition.methods) {
    const auto own = options.methods.find(std::string(own_name(method.method.path)));
    add_method(added, method, own != options.methods.end() ? own->second : mt::grpc::MethodOptions());
  }
}

void MethodTable::add_method(const grpc::Service& service, const grpc::ServerMethod& method,
                             mt::grpc::MethodOptions options) {
  const std::string_view path = method.method.path;
  const ServedMethod& served = methods_[path] = {method.method,    &service,           method.run,
                                                 short_name(path), std::move(options), names_.size()};
  names_.emplace_back(path);
  if (served.is_streaming()) return;
  router_.put_first({"POST",
                     std::string(path),
                     json_handler(blueprint_, service, method),
                     {.timeout = served.options.timeout,
                      .max_in_flight = served.options.max_in_flight,
                      .middleware = served.options.middleware}});
}

std::vector<std::string> MethodTable::names() const { return names_; }

bool MethodTable::has_route_for(const HttpRequest& head) const {
  HttpRequest copy{.method = head.method, .target = head.target};
  Match match;
  router_.find(copy, match);
  return match.route != nullptr;
}

Http2Stream* MethodTable::new_call(const HttpRequest& head, Http2Connection& connection) const {
  const auto is_type = [](const auto& header) { return std::string_view(header.first) == "content-type"; };
  const auto type = std::ranges::find_if(head.headers, is_type);
  if (type == head.headers.end() || !grpc::is_grpc_type(type->second) ||
      std::string_view(head.method) != "POST")
    return nullptr;
  if (const auto found = methods_.find(head.target); found != methods_.end())
    return new Call(found->second, *this, connection);
  return has_route_for(head) ? nullptr : new Call(unknown_, *this, connection);
}

void add_grpc_service(Blueprint& blueprint, std::shared_ptr<const grpc::Service> service,
                      const mt::grpc::ServerOptions& options) {
  HttpProtocol& protocol = blueprint.http_of(options.listener);
  blueprint.schema.add_grpc_keys();
  blueprint.name_of_grpc_code = [](int code) { return to_string(static_cast<grpc::Code>(code)); };
  if (!protocol.calls) protocol.calls = std::make_unique<MethodTable>(blueprint, protocol.router);
  static_cast<MethodTable&>(*protocol.calls).add(std::move(service), options);
}

}  // namespace mt::detail::frame
