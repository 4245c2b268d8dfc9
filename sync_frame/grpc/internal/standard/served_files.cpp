#include <sync_frame/grpc/internal/standard/served_files.h>

#include <google/protobuf/descriptor.pb.h>
#include <sync_frame/grpc/internal/standard/standard_service.h>

namespace mt::detail::frame {
namespace {

namespace protobuf = google::protobuf;

/// A private file, moved to the package of `service`. Its messages have no nested ones.
protobuf::FileDescriptorProto under_real_names(const protobuf::FileDescriptor& file,
                                               std::string_view service) {
  const std::string package(service.substr(0, service.rfind('.')));
  protobuf::FileDescriptorProto copy;
  file.CopyTo(&copy);
  const auto move = [&](std::string* type) { type->replace(1, file.package().size(), package); };
  for (protobuf::DescriptorProto& message : *copy.mutable_message_type()) {
    for (protobuf::FieldDescriptorProto& field : *message.mutable_field()) {
      if (field.has_type_name()) move(field.mutable_type_name());
    }
  }
  for (protobuf::MethodDescriptorProto& method : *copy.mutable_service(0)->mutable_method()) {
    move(method.mutable_input_type());
    move(method.mutable_output_type());
  }
  std::string folder = package;
  std::ranges::replace(folder, '.', '/');
  copy.set_name(folder + copy.name().substr(copy.name().rfind('/')));
  copy.set_package(package);
  return copy;
}

}  // namespace

const protobuf::DescriptorPool& ServedFiles::pool() {
  std::call_once(filled_, [this] { fill(); });
  return pool_;
}

std::string_view ServedFiles::standard_service_in(const protobuf::FileDescriptor& file) const {
  const auto found = standard_.find(&file);
  return found != standard_.end() ? found->second : std::string_view();
}

void ServedFiles::fill() {
  std::vector<const StandardService*> standard;
  for (const std::shared_ptr<const grpc::Service>& service : served_) {
    const std::string name(definition_of(*service).name);
    if (const auto* own = dynamic_cast<const StandardService*>(service.get())) {
      standard.push_back(own);
    } else if (const auto* found = protobuf::DescriptorPool::generated_pool()->FindServiceByName(name)) {
      add(*found->file());
    }
  }
  // Last, as the user's files may import the real one.
  for (const StandardService* service : standard) {
    const std::string_view name = definition_of(*service).name;
    if (pool_.FindServiceByName(std::string(name)) == nullptr)
      standard_.emplace(pool_.BuildFile(under_real_names(service->private_file(), name)), name);
  }
}

void ServedFiles::add(const protobuf::FileDescriptor& file) {
  if (pool_.FindFileByName(file.name()) != nullptr) return;
  for (int index = 0; index < file.dependency_count(); ++index) add(*file.dependency(index));
  protobuf::FileDescriptorProto copy;
  file.CopyTo(&copy);
  pool_.BuildFile(copy);
}

std::string serialize_file(const protobuf::FileDescriptor& file) {
  protobuf::FileDescriptorProto copy;
  file.CopyTo(&copy);
  file.CopyJsonNameTo(&copy);
  return copy.SerializeAsString();
}

}  // namespace mt::detail::frame
