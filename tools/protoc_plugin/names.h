#pragma once

// What the things in a .proto file are called in C++.

#include <google/protobuf/descriptor.h>

#include <string>
#include <vector>

namespace mt::protoc {

namespace pb = google::protobuf;

/// "shop/catalog" for shop/catalog.proto.
[[nodiscard]] std::string stem_of(const pb::FileDescriptor& file);
/// Such as "shop::v1"; empty if the file has no package.
[[nodiscard]] std::string namespace_of(const pb::FileDescriptor& file);
/// Such as "::shop::Item".
[[nodiscard]] std::string class_of(const pb::Descriptor& message);
/// The variable in foo.pb.cc that holds the file's descriptors.
[[nodiscard]] std::string descriptor_table_of(const pb::FileDescriptor& file);

[[nodiscard]] std::string service_class_of(const pb::ServiceDescriptor& service);
[[nodiscard]] std::string client_class_of(const pb::ServiceDescriptor& service);
/// One for each method, the same in both classes. A name that C++ or the classes have taken gets a `_`.
[[nodiscard]] std::vector<std::string> functions_of(const pb::ServiceDescriptor& service);

/// Says which name would break the C++, such as a message's that a generated class has too; empty if none
/// would.
[[nodiscard]] std::string find_clash(const pb::FileDescriptor& file);

}  // namespace mt::protoc
