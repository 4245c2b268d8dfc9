#pragma once

#include <google/protobuf/descriptor.h>
#include <sync_frame/grpc/internal/standard/standard.h>

#include <map>
#include <mutex>

namespace mt::detail::frame {

/// The .proto files of a listener's services, and their imports. Whatever else the program links is left out.
/// Thread-safe.
class ServedFiles {
 public:
  explicit ServedFiles(const GrpcServices& served) noexcept : served_(served) {}

  /// The first call fills it, which takes some stack for each level of imports.
  [[nodiscard]] const google::protobuf::DescriptorPool& pool();
  /// The standard service that `file` is only there for; empty if it is the user's.
  [[nodiscard]] std::string_view standard_service_in(const google::protobuf::FileDescriptor& file) const;

 private:
  void fill();
  void add(const google::protobuf::FileDescriptor& file);

  const GrpcServices& served_;
  std::once_flag filled_;
  google::protobuf::DescriptorPool pool_;
  std::map<const google::protobuf::FileDescriptor*, std::string_view> standard_;
};

/// With the JSON names that its fields would have by default, as not every client works those out.
[[nodiscard]] std::string serialize_file(const google::protobuf::FileDescriptor& file);

}  // namespace mt::detail::frame
