#include <load/grpc/reflection.h>

#include <google/protobuf/descriptor.pb.h>
#include <load/grpc/channel.h>
#include <micro_thread/sched/current.h>

#include <set>

namespace load {
namespace {

namespace pb = google::protobuf;

// The fields of ServerReflectionRequest, ServerReflectionResponse and FileDescriptorResponse that matter
// here.
constexpr int file_by_name = 3;
constexpr int file_by_symbol = 4;
constexpr int files_found = 4;
constexpr int one_file = 1;

constexpr std::chrono::seconds reflection_timeout{10};
constexpr std::size_t most_descriptor_bytes = std::size_t{64} << 20U;

/// The strings or messages in one field of a serialized message.
std::vector<std::string> values_in(const std::string& message, int number) {
  pb::UnknownFieldSet fields;
  fields.ParseFromString(message);
  std::vector<std::string> values;
  for (int index = 0; index < fields.field_count(); ++index) {
    const pb::UnknownField& field = fields.field(index);
    if (field.number() == number && field.type() == pb::UnknownField::TYPE_LENGTH_DELIMITED)
      values.push_back(field.length_delimited());
  }
  return values;
}

class Reflection {
 public:
  explicit Reflection(const Plan& plan) : plan_(plan) {}

  /// Serialized FileDescriptorProtos; none if the server does not know `name`.
  std::vector<std::string> files(int question, const std::string& name) {
    AnyMessage request;
    AnyMessage::GetReflection()->MutableUnknownFields(&request)->AddLengthDelimited(question, name);
    while (true) {
      const mt::Result<AnyMessage> reply = ask(request);
      if (reply) {
        const std::vector<std::string> found = values_in(reply->SerializeAsString(), files_found);
        return found.empty() ? found : values_in(found.front(), one_file);
      }
      if (reply.failed_with(mt::grpc::Code::unimplemented)) {
        if (++version_ < versions.size()) continue;
        throw std::runtime_error("--data needs the server's reflection, which is off; use --data-binary");
      }
      if (!is_connection_failure(reply.error()) || ++address_ == plan_.addresses.size())
        throw std::runtime_error("asking the server for the type of --data: " + reply.error().message());
      channel_ = make_channel(plan_, plan_.addresses[address_]);
    }
  }

 private:
  using Stream = mt::grpc::ClientReaderWriter<AnyMessage, AnyMessage>;

  static constexpr std::array<mt::detail::grpc::Method, 2> versions{
      {{"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", true, true},
       {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", true, true}}};

  mt::Result<AnyMessage> ask(const AnyMessage& request) {
    mt::Result<Stream> stream = GrpcCalls::stream<Stream>(channel_, versions[version_], nullptr, end_, {});
    if (!stream) return stream.error();
    std::ignore = stream->write(request);  // If it fails, the read says why.
    stream->close_write();
    return stream->read();
  }

  const Plan& plan_;
  mt::TimePoint end_ = mt::now() + reflection_timeout;
  std::size_t address_ = 0;
  std::size_t version_ = 0;
  mt::grpc::Channel channel_ = make_channel(plan_, plan_.addresses.front());
};

}  // namespace

void fetch_descriptors(const Plan& plan, const std::string& service, pb::SimpleDescriptorDatabase& into) {
  Reflection reflection(plan);
  std::vector<std::string> files = reflection.files(file_by_symbol, service);
  if (files.empty()) throw std::invalid_argument("--path: the server has no service " + service);

  // A server may send a file's imports with it, or wait to be asked.
  std::set<std::string> known;
  std::vector<std::string> imports;
  for (std::size_t size = 0; !files.empty();) {
    for (const std::string& bytes : std::exchange(files, {})) {
      pb::FileDescriptorProto file;
      size += bytes.size();
      if (size > most_descriptor_bytes || !file.ParseFromString(bytes))
        throw std::runtime_error("the server's reflection sent malformed files, or over 64 MiB of them");
      if (!known.insert(file.name()).second) continue;
      into.Add(file);
      imports.insert(imports.end(), file.dependency().begin(), file.dependency().end());
    }
    for (; files.empty() && !imports.empty(); imports.pop_back()) {
      if (!known.contains(imports.back())) files = reflection.files(file_by_name, imports.back());
    }
  }
}

}  // namespace load
