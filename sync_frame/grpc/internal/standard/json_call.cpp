#include <sync_frame/grpc/internal/standard/json_call.h>

#include <fmt/ranges.h>
#include <google/protobuf/any.pb.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/json_util.h>
#include <micro_thread/http/detail/json_limits.h>
#include <micro_thread/http/detail/text.h>
#include <sync_frame/internal/worker/worker.h>

#include <nlohmann/json.hpp>
#include <unordered_set>

namespace mt::detail::frame {
namespace {

namespace json_util = google::protobuf::util;

/// protobuf takes strings in single quotes too, and those could hide brackets from the check of the depth.
bool has_single_quotes(std::string_view text) noexcept {
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') in_string = !in_string;
    if (text[at] == '\'' && !in_string) return true;
    if (text[at] == '\\') ++at;
  }
  return false;
}

constexpr std::size_t most_copied_values = 1'000'000;

/// protobuf keeps all that precedes an Any's "@type", and copies it again for each Any inside. A key can be
/// escaped, so any object may be one. This sums the values' depths in objects, not counting the outermost.
std::size_t count_copied_values(std::string_view text) noexcept {
  constexpr std::size_t bytes_per_value = 64;
  std::size_t bytes = 0;
  std::size_t depth = 0;
  bool in_string = false;
  bool is_escaped = false;
  for (const char letter : text) {
    if (letter == '"' && !is_escaped) in_string = !in_string;
    is_escaped = in_string && letter == '\\' && !is_escaped;
    const bool begins_value = !in_string && (letter == '{' || letter == '[' || letter == ',');
    if (depth > 1) bytes += (depth - 1) * (begins_value ? bytes_per_value : 1);
    if (!in_string && letter == '{') ++depth;
    if (!in_string && letter == '}' && depth != 0) --depth;
  }
  return bytes / bytes_per_value;
}

bool can_hold_any(const google::protobuf::Descriptor& root) {
  std::unordered_set<const google::protobuf::Descriptor*> seen{&root};
  for (std::vector<const google::protobuf::Descriptor*> left{&root}; !left.empty();) {
    const google::protobuf::Descriptor& type = *left.back();
    left.pop_back();
    if (type.full_name() == "google.protobuf.Any") return true;
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    type.file()->pool()->FindAllExtensions(&type, &fields);
    for (int index = 0; index < type.field_count(); ++index) fields.push_back(type.field(index));
    for (const google::protobuf::FieldDescriptor* field : fields) {
      const google::protobuf::Descriptor* inner = field->message_type();
      if (inner != nullptr && seen.insert(inner).second) left.push_back(inner);
    }
  }
  return false;
}

Error bad_json(std::string_view why) {
  if (why.starts_with(": ")) why.remove_prefix(2);  // Where protobuf would name a field.
  return mt::grpc::error(grpc::Code::invalid_argument,
                         fmt::format("the JSON is not a valid request: {}", why));
}

/// Leaves out those of a type that has no descriptor.
std::vector<std::string> details_as_json(const std::string& fields) {
  google::protobuf::UnknownFieldSet details;
  details.ParseFromString(fields);
  std::vector<std::string> texts;
  for (int index = 0; index < details.field_count(); ++index) {
    google::protobuf::Any detail;
    std::string text;
    if (detail.ParseFromString(details.field(index).length_delimited()) &&
        json_util::MessageToJsonString(detail, &text).ok()) {
      texts.push_back(std::move(text));
    }
  }
  return texts;
}

}  // namespace

Result<void> JsonCall::read(grpc::Message& into) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string_view text = body_.substr(body_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) text = "{}";
  if (has_single_quotes(text)) return bad_json("a string needs double quotes");
  if (auto within = http::check_json_limits(text, {}); !within) return bad_json(within.error().message());
  auto& message = static_cast<google::protobuf::Message&>(into);
  if (count_copied_values(text) > most_copied_values && can_hold_any(*message.GetDescriptor())) {
    return bad_json(fmt::format(
        "it has too much deeply nested data for a type that can hold an Any (limit {})", most_copied_values));
  }
  const auto parsed = json_util::JsonStringToMessage({text.data(), text.size()}, &message);
  if (!parsed.ok()) return bad_json({parsed.message().data(), parsed.message().size()});
  return {};
}

Result<void> JsonCall::reply(const grpc::Message& message) {
  Result<void> done = grpc::OutgoingMessage().prepare(message, max_send_, false);
  if (done &&
      !json_util::MessageToJsonString(static_cast<const google::protobuf::Message&>(message), &reply_).ok())
    done = grpc::status_error(grpc::Code::internal, "send a message")
               .with_reason("it cannot be written as JSON");
  if (!done) Worker::current().context().failures.print("{} cannot reply: {}", method(), done.error());
  return done;
}

HttpResponse JsonCall::success() { return respond(200, std::move(reply_)); }

HttpResponse JsonCall::failure(const CallStatus& status, int http_status) {
  const std::vector<std::string> details = details_as_json(details_);
  return respond(
      http_status,
      fmt::format(
          R"({{"code":{},"message":{}{}}})", static_cast<int>(status.code),
          nlohmann::json(status.message).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
          details.empty() ? "" : fmt::format(R"(,"details":[{}])", fmt::join(details, ","))));
}

HttpResponse JsonCall::respond(int http_status, std::string body) {
  body += '\n';
  HttpResponse response{.status = http_status, .headers = std::move(headers_), .body = std::move(body)};
  for (auto& trailer : trailers_) response.headers.push_back(std::move(trailer));
  response.headers.emplace_back("Content-Type", "application/json");
  return response;
}

}  // namespace mt::detail::frame
