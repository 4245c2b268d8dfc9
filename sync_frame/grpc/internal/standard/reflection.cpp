#include <sync_frame/grpc/internal/standard/reflection.h>

#include <micro_thread/sched/task.h>
#include <mt_private/reflection.pb.h>
#include <sync_frame/grpc/internal/standard/served_files.h>
#include <sync_frame/grpc/internal/standard/standard_service.h>
#include <sync_frame/internal/worker/worker.h>

#include <set>

namespace mt::detail::frame {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::FileDescriptor;
using Question = reflection::ServerReflectionRequest;
using Answer = reflection::ServerReflectionResponse;
using SentFiles = std::set<const FileDescriptor*>;

void refuse_question(Answer& answer, grpc::Code code, const char* why) {
  answer.mutable_error_response()->set_error_code(static_cast<int>(code));
  answer.mutable_error_response()->set_error_message(why);
}

/// Adds `file`, and then those of its imports that the stream has not had.
void add_with_imports(const FileDescriptor& file, SentFiles& sent, Answer& answer) {
  sent.insert(&file);
  answer.mutable_file_descriptor_response()->add_file_descriptor_proto(serialize_file(file));
  for (int index = 0; index < file.dependency_count(); ++index) {
    if (!sent.contains(file.dependency(index))) add_with_imports(*file.dependency(index), sent, answer);
  }
}

class Reflection final : public StandardService {
 public:
  Reflection(const grpc::ServiceDefinition& definition, const Blueprint& blueprint,
             const GrpcServices& served, std::shared_ptr<ServedFiles> files) noexcept
      : StandardService(definition, blueprint, served), files_(std::move(files)) {}

  bool is_on(const Config& config) const noexcept override { return config.grpc.reflection; }
  const FileDescriptor& private_file() const override { return *Question::descriptor()->file(); }

  Result<void> info(mt::grpc::Reader<Question>& in, mt::grpc::Writer<Answer>& out) const {
    if (auto on = check_on(); !on) return on;
    auto answering =
        spawn([&] { return answer_all(in, out); }, {.name = "reflection", .stack_size = roomy_stack});
    if (!answering) return answering.error();
    // Tools keep the stream open for as long as they run.
    std::optional<Error> farewell;
    const auto end_at_a_stop = [&] {
      if (!Worker::current().stopping.wait()) return;
      farewell = take_leave();
      answering->cancel();
    };
    const Result<Task<>> watching = spawn(end_at_a_stop, {.name = "stop"});
    if (!watching) return watching.error();
    Result<void> answered = answering->join();
    if (answered || (!farewell && grpc::is_status(answered.error()))) return answered;
    // It is usual for the stream to end by its client's deadline or cancel, so that is no failure to log.
    return farewell.value_or(mt::grpc::error(mt::grpc::code_of(answered.error())));
  }

 private:
  Result<void> answer_all(mt::grpc::Reader<Question>& in, mt::grpc::Writer<Answer>& out) const {
    SentFiles sent;
    while (const Result<Question> question = in.read()) {
      if (auto written = out.write(answer_to(*question, sent)); !written) return written;
    }
    return in.status();
  }

  Answer answer_to(const Question& question, SentFiles& sent) const {
    Answer answer;
    answer.set_valid_host(question.host());
    *answer.mutable_original_request() = question;
    if (question.message_request_case() == Question::MESSAGE_REQUEST_NOT_SET) {
      refuse_question(answer, grpc::Code::invalid_argument, "the request asks for nothing");
    } else if (question.has_list_services()) {
      list_services(*answer.mutable_list_services_response());
    } else if (question.has_all_extension_numbers_of_type()) {
      list_extensions(question.all_extension_numbers_of_type(), answer);
    } else if (const FileDescriptor* file = file_for(question); file != nullptr && is_shown(*file)) {
      add_with_imports(*file, sent, answer);
    } else {
      refuse_question(answer, grpc::Code::not_found,
                      "it is not in the files of the services that are served");
    }
    return answer;
  }

  void list_services(reflection::ListServiceResponse& list) const {
    for (const std::shared_ptr<const grpc::Service>& service : served()) {
      const std::string name(definition_of(*service).name);
      if (is_offered(name) && files_->pool().FindServiceByName(name) != nullptr)
        list.add_service()->set_name(name);
    }
  }

  void list_extensions(const std::string& type_name, Answer& answer) const {
    const Descriptor* type = files_->pool().FindMessageTypeByName(type_name);
    if (type == nullptr || !is_shown(*type->file()))
      return refuse_question(answer, grpc::Code::not_found, "no message has that name");
    std::vector<const FieldDescriptor*> extensions;
    files_->pool().FindAllExtensions(type, &extensions);
    reflection::ExtensionNumberResponse& numbers = *answer.mutable_all_extension_numbers_response();
    numbers.set_base_type_name(type_name);
    for (const FieldDescriptor* extension : extensions) numbers.add_extension_number(extension->number());
  }

  const FileDescriptor* file_for(const Question& question) const {
    const google::protobuf::DescriptorPool& pool = files_->pool();
    if (question.has_file_by_filename()) return pool.FindFileByName(question.file_by_filename());
    if (question.has_file_containing_symbol())
      return pool.FindFileContainingSymbol(question.file_containing_symbol());
    const reflection::ExtensionRequest& wanted = question.file_containing_extension();
    const Descriptor* type = pool.FindMessageTypeByName(wanted.containing_type());
    const FieldDescriptor* extension =
        type != nullptr ? pool.FindExtensionByNumber(type, wanted.extension_number()) : nullptr;
    return extension != nullptr ? extension->file() : nullptr;
  }

  bool is_shown(const FileDescriptor& file) const {
    const std::string_view service = files_->standard_service_in(file);
    return service.empty() || is_offered(service);
  }

  std::shared_ptr<ServedFiles> files_;
};

constexpr grpc::ServerMethod reflection_method(std::string_view path) {
  return {{.path = path, .client_streams = true, .server_streams = true},
          grpc::run_method<Reflection, &Reflection::info>};
}

constexpr std::array v1_methods{
    reflection_method("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")};
constexpr std::array v1alpha_methods{
    reflection_method("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")};
constexpr grpc::ServiceDefinition v1{"grpc.reflection.v1.ServerReflection", v1_methods};
constexpr grpc::ServiceDefinition v1alpha{"grpc.reflection.v1alpha.ServerReflection", v1alpha_methods};

}  // namespace

GrpcServices reflection_services(const Blueprint& blueprint, const GrpcServices& served) {
  const auto files = std::make_shared<ServedFiles>(served);
  return {std::make_shared<const Reflection>(v1, blueprint, served, files),
          std::make_shared<const Reflection>(v1alpha, blueprint, served, files)};
}

}  // namespace mt::detail::frame
