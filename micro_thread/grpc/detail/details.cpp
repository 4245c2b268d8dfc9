#include <micro_thread/grpc/detail/details.h>

#include <google/protobuf/any.pb.h>
#include <google/protobuf/unknown_field_set.h>

namespace mt::detail::grpc {
namespace {

namespace protobuf = google::protobuf;

constexpr int code_field = 1;
constexpr int message_field = 2;
constexpr int details_field = 3;

std::string bytes_of(const protobuf::UnknownFieldSet& fields) {
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

}  // namespace

void append_detail(const Message& detail, std::string& fields) {
  protobuf::Any any;
  any.set_type_url(fmt::format("type.googleapis.com/{}", detail.GetTypeName()));
  any.set_value(detail.SerializePartialAsString());
  protobuf::UnknownFieldSet added;
  added.AddLengthDelimited(details_field, any.SerializeAsString());
  fields += bytes_of(added);
}

std::string make_status(Code code, std::string_view message, std::string_view fields) {
  protobuf::UnknownFieldSet head;
  head.AddVarint(code_field, static_cast<std::uint64_t>(code));
  head.AddLengthDelimited(message_field, std::string(message));
  return bytes_of(head).append(fields);
}

bool find_detail(std::string_view status, Message& into) {
  protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromArray(status.data(), static_cast<int>(status.size()))) return false;
  const std::string wanted = fmt::format("/{}", into.GetTypeName());
  for (int index = 0; index < fields.field_count(); ++index) {
    const protobuf::UnknownField& field = fields.field(index);
    protobuf::Any any;
    if (field.number() == details_field && field.type() == protobuf::UnknownField::TYPE_LENGTH_DELIMITED &&
        any.ParseFromString(field.length_delimited()) && any.type_url().ends_with(wanted)) {
      return into.ParseFromString(any.value());
    }
  }
  return false;
}

}  // namespace mt::detail::grpc
