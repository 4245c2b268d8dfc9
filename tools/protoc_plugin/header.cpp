// Every name in the generated code starts from `::`, as a package may have a part named `mt` or `grpc`.

#include "header.h"

#include <fmt/format.h>
#include <google/protobuf/descriptor.pb.h>

#include <array>

#include "comments.h"
#include "names.h"

namespace mt::protoc {
namespace {

/// What differs between the four kinds of call. `{in}` and `{out}` stand for the messages.
struct Shape {
  const char* handler_gives;
  const char* handler_takes;
  const char* client_gives;
};

constexpr std::array<Shape, 4> shapes{
    {{"{out}", "const {in}& /*request*/", "{out}"},
     {"void", "const {in}& /*request*/, ::mt::grpc::Writer<{out}>& /*out*/",
      "::mt::grpc::ClientReader<{out}>"},
     {"{out}", "::mt::grpc::Reader<{in}>& /*in*/", "::mt::grpc::ClientWriter<{in}, {out}>"},
     {"void", "::mt::grpc::Reader<{in}>& /*in*/, ::mt::grpc::Writer<{out}>& /*out*/",
      "::mt::grpc::ClientReaderWriter<{in}, {out}>"}}};

std::string part_of(const pb::MethodDescriptor& method, const char* Shape::* part) {
  const Shape& shape =
      shapes.at((method.client_streaming() ? 2U : 0U) + (method.server_streaming() ? 1U : 0U));
  return fmt::format(fmt::runtime(shape.*part), fmt::arg("in", class_of(*method.input_type())),
                     fmt::arg("out", class_of(*method.output_type())));
}

template <class Descriptor>
std::string comment_on(const Descriptor& descriptor, std::string_view indent) {
  pb::SourceLocation place;
  if (!descriptor.GetSourceLocation(&place)) return {};
  return to_comment(place.leading_comments, indent) + to_comment(place.trailing_comments, indent);
}

/// The initialiser of its `Method`.
std::string constant_for(const pb::MethodDescriptor& method) {
  return fmt::format(R"({{"/{}/{}", {}, {}, {}}})", method.service()->full_name(), method.name(),
                     method.client_streaming(), method.server_streaming(),
                     method.options().idempotency_level() != pb::MethodOptions::IDEMPOTENCY_UNKNOWN);
}

constexpr auto handler_text = R"(
{comment}  virtual ::mt::Result<{gives}> {function}({takes}) const {{
    return ::mt::grpc::error(::mt::grpc::Code::unimplemented, "{name} is not implemented");
  }}
)";

constexpr auto service_text = R"(
{comment}class {class} : public ::mt::detail::grpc::Service {{
 public:
  {class}();
{handlers}}};

inline {class}::{class}()
    : ::mt::detail::grpc::Service(*[] {{
{methods}        static constexpr ::mt::detail::grpc::ServiceDefinition definition{{"{name}", {span}, {table}}};
        return &definition;
      }}()) {{}}
)";

std::string service_for(const pb::ServiceDescriptor& service) {
  const pb::FileDescriptor& file = *service.file();
  const std::string name = service_class_of(service);
  const std::string full_name = (file.package().empty() ? "::" : "::" + namespace_of(file) + "::") + name;
  std::string handlers;
  std::string methods;
  for (int index = 0; const std::string& function : functions_of(service)) {
    const pb::MethodDescriptor* method = service.method(index++);
    handlers += fmt::format(handler_text, fmt::arg("comment", comment_on(*method, "  ")),
                            fmt::arg("gives", part_of(*method, &Shape::handler_gives)),
                            fmt::arg("function", function), fmt::arg("name", method->full_name()),
                            fmt::arg("takes", part_of(*method, &Shape::handler_takes)));
    methods +=
        fmt::format("            {{{0},\n             ::mt::detail::grpc::run_method<{1}, &{1}::{2}>}},\n",
                    constant_for(*method), full_name, function);
  }
  if (!methods.empty())
    methods = "        static constexpr ::mt::detail::grpc::ServerMethod methods[] = {\n" + methods +
              "        };\n";
  const bool is_lite = file.options().optimize_for() == pb::FileOptions::LITE_RUNTIME;
  return fmt::format(service_text, fmt::arg("comment", comment_on(service, "")), fmt::arg("class", name),
                     fmt::arg("handlers", handlers), fmt::arg("methods", methods),
                     fmt::arg("name", service.full_name()),
                     fmt::arg("span", methods.empty() ? "{}" : "methods"),
                     fmt::arg("table", is_lite ? "nullptr" : "&" + descriptor_table_of(file)));
}

constexpr auto call_text = R"(
{comment}  [[nodiscard]] ::mt::Result<{gives}> {function}(
      {request}::mt::Deadline deadline = {{}}, const ::mt::grpc::CallOptions& options = {{}}) const {{
    static constexpr ::mt::detail::grpc::Method method{constant};
    return ::mt::detail::grpc::Calls::{call}<{gives}>(*this, method, {argument}, deadline, options);
  }}
)";

constexpr auto client_text = R"(
{comment}class {class} : public ::mt::grpc::Channel {{
 public:
  using ::mt::grpc::Channel::Channel;
  /// Shares that one's connections.
  explicit {class}(const ::mt::grpc::Channel& channel) : ::mt::grpc::Channel(channel) {{}}
{calls}}};
)";

std::string call_for(const pb::MethodDescriptor& method, const std::string& function) {
  const bool has_request = !method.client_streaming();
  const bool is_unary = has_request && !method.server_streaming();
  return fmt::format(
      call_text, fmt::arg("comment", comment_on(method, "  ")), fmt::arg("function", function),
      fmt::arg("gives", part_of(method, &Shape::client_gives)), fmt::arg("constant", constant_for(method)),
      fmt::arg("request", has_request ? "const " + class_of(*method.input_type()) + "& request, " : ""),
      fmt::arg("call", is_unary ? "unary" : "stream"),
      fmt::arg("argument", is_unary ? "request" : (has_request ? "&request" : "nullptr")));
}

std::string client_for(const pb::ServiceDescriptor& service) {
  std::string calls;
  for (int index = 0; const std::string& function : functions_of(service))
    calls += call_for(*service.method(index++), function);
  return fmt::format(client_text, fmt::arg("comment", comment_on(service, "")),
                     fmt::arg("class", client_class_of(service)), fmt::arg("calls", calls));
}

}  // namespace

std::string header_for(const pb::FileDescriptor& file) {
  std::string text =
      to_comment(fmt::format("Written by protoc-gen-mt from {}. Do not edit.", file.name()), "");
  text = text.substr(1) + "\n#pragma once\n\n";
  if (file.service_count() > 0)
    text += "#include <micro_thread/grpc/channel.h>\n#include <micro_thread/grpc/service.h>\n\n";
  text += fmt::format("#include \"{}.pb.h\"\n", stem_of(file));
  if (file.service_count() == 0) return text;

  std::string classes;
  for (int index = 0; index < file.service_count(); ++index)
    classes += service_for(*file.service(index)) + client_for(*file.service(index));
  if (file.package().empty()) return text + classes;
  return text + fmt::format("\nnamespace {0} {{\n{1}\n}}  // namespace {0}\n", namespace_of(file), classes);
}

}  // namespace mt::protoc
