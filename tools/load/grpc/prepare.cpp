#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/util/json_util.h>
#include <load/grpc.h>
#include <load/grpc/channel.h>
#include <load/grpc/reflection.h>

namespace load {
namespace {

std::string request_from_json(const Plan& plan, const std::string& json) {
  namespace pb = google::protobuf;
  const std::string& path = plan.http.path;
  const std::size_t slash = path.rfind('/');
  const std::string service_name = path.substr(1, slash - 1);
  pb::SimpleDescriptorDatabase files;
  fetch_descriptors(plan, service_name, files);
  const pb::DescriptorPool pool(&files);
  const pb::ServiceDescriptor* service = pool.FindServiceByName(service_name);
  if (service == nullptr)
    throw std::runtime_error("the server's reflection does not fully describe a service " + service_name);

  const pb::MethodDescriptor* method = service->FindMethodByName(path.substr(slash + 1));
  if (method == nullptr) throw std::invalid_argument("--path: the server has no method " + path);
  if (method->client_streaming() || method->server_streaming())
    throw std::invalid_argument("--path: " + path + " streams, and mt-load makes only unary calls");

  pb::DynamicMessageFactory factory;
  const std::unique_ptr<pb::Message> request(factory.GetPrototype(method->input_type())->New());
  if (const auto parsed = pb::util::JsonStringToMessage(json, request.get()); !parsed.ok()) {
    throw std::invalid_argument(fmt::format("--data: it is not a {} in JSON: {}", request->GetTypeName(),
                                            std::string(parsed.message())));
  }
  return request->SerializeAsString();
}

}  // namespace

void prepare_grpc(Plan& plan) {
  try {
    std::ignore = make_channel(plan, plan.addresses.front());
  } catch (const mt::BadResult& error) {
    throw std::invalid_argument(fmt::format("--header: {}", error.what()));
  }
  if (plan.grpc.json) plan.grpc.request = request_from_json(plan, *plan.grpc.json);
  if (!AnyMessage().ParseFromString(plan.grpc.request))
    throw std::invalid_argument("--data-binary: the file is not one serialized protobuf message");
}

}  // namespace load
