// protoc-gen-mt: protoc's plug-in that writes foo.mt.h, with the services and clients of foo.proto.

#include <google/protobuf/compiler/code_generator.h>
#include <google/protobuf/compiler/plugin.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "header.h"
#include "names.h"

namespace mt::protoc {
namespace {

class Generator final : public pb::compiler::CodeGenerator {
 public:
  std::uint64_t GetSupportedFeatures() const override { return FEATURE_PROTO3_OPTIONAL; }

  bool Generate(const pb::FileDescriptor* file, const std::string& parameter,
                pb::compiler::GeneratorContext* context, std::string* error) const override {
    *error = parameter.empty() ? find_clash(*file) : "protoc-gen-mt takes no options, but got " + parameter;
    if (!error->empty()) return false;
    const std::unique_ptr<pb::io::ZeroCopyOutputStream> output(context->Open(stem_of(*file) + ".mt.h"));
    pb::io::CodedOutputStream(output.get()).WriteString(header_for(*file));
    return true;
  }
};

}  // namespace
}  // namespace mt::protoc

int main(int argc, char** argv) {
  if (argc > 1 || isatty(STDIN_FILENO) != 0) {
    std::fputs(
        "protoc-gen-mt is a plug-in, which protoc runs. For foo.proto this writes foo.pb.h, foo.pb.cc and "
        "foo.mt.h:\n  protoc --cpp_out=. --mt_out=. foo.proto\n",
        stderr);
    return argc == 2 && std::string_view(argv[1]) == "--help" ? 0 : 2;
  }
  const mt::protoc::Generator generator;
  return google::protobuf::compiler::PluginMain(argc, argv, &generator);
}
