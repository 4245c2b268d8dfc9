#pragma once

#include <google/protobuf/descriptor.h>

#include <string>

namespace mt::protoc {

/// The text of foo.mt.h for foo.proto.
[[nodiscard]] std::string header_for(const google::protobuf::FileDescriptor& file);

}  // namespace mt::protoc
