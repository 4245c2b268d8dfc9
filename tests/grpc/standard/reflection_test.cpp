#include <google/protobuf/descriptor.pb.h>
#include <grpc/reflection/v1/reflection.mt.h>

#include "shop.h"

namespace {

using google::protobuf::FileDescriptorProto;
using testing::UnorderedElementsAre;
using Question = grpc::reflection::v1::ServerReflectionRequest;
using Answer = grpc::reflection::v1::ServerReflectionResponse;
using Names = std::vector<std::string>;

constexpr mt::detail::grpc::Method v1{"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", true,
                                      true};
constexpr mt::detail::grpc::Method v1alpha{"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
                                           true, true};

class Mirror {
 public:
  using Call = mt::grpc::ClientReaderWriter<Question, Answer>;

  explicit Mirror(const Server& server, const mt::detail::grpc::Method& method = v1,
                  mt::Deadline deadline = {})
      : call(mt::detail::grpc::Calls::stream<Call>(client_of<mt::grpc::Channel>(server), method, nullptr,
                                                   deadline, {})
                 .value()) {}

  Answer ask(const Question& question) {
    call.write(question).value();
    Answer answer = call.read().value();
    EXPECT_EQ(answer.original_request().DebugString(), question.DebugString());
    return answer;
  }
  /// `field` is such as `&Question::mutable_file_by_filename`.
  Answer ask(std::string* (Question::*field)(), const std::string& name = {}) {
    Question question;
    *(question.*field)() = name;
    return ask(question);
  }
  Answer file(const std::string& name) { return ask(&Question::mutable_file_by_filename, name); }
  Answer symbol(const std::string& name) { return ask(&Question::mutable_file_containing_symbol, name); }

  Names services() {
    const Answer answer = ask(&Question::mutable_list_services);
    Names names;
    for (const auto& service : answer.list_services_response().service()) names.push_back(service.name());
    return names;
  }

  Call call;
};

FileDescriptorProto file_in(const Answer& answer, int index = 0) {
  FileDescriptorProto file;
  EXPECT_TRUE(file.ParseFromString(answer.file_descriptor_response().file_descriptor_proto().at(index)));
  return file;
}

/// Or else the error's code.
Names files_in(const Answer& answer) {
  if (answer.has_error_response())
    return {std::string(to_string(static_cast<Code>(answer.error_response().error_code())))};
  Names names;
  for (const int index : upto(answer.file_descriptor_response().file_descriptor_proto_size()))
    names.push_back(file_in(answer, index).name());
  return names;
}

HTTP_TEST(Reflection, BothVersionsListTheServicesThatHaveDescriptors) {
  const Server server = shop();
  for (const auto* version : {&v1, &v1alpha}) {
    Mirror mirror(server, *version);
    EXPECT_THAT(mirror.services(), UnorderedElementsAre("probe.Probe", "store.Store", "grpc.health.v1.Health",
                                                        "grpc.reflection.v1.ServerReflection",
                                                        "grpc.reflection.v1alpha.ServerReflection"));
    mirror.call.close_write();
    EXPECT_FAILS(mirror.call.read(), Errc::end_of_stream);
  }
}

HTTP_TEST(Reflection, AFileComesWithTheImportsThatTheStreamHasNotHad) {
  const Server server = shop();
  Mirror mirror(server);
  EXPECT_THAT(
      files_in(mirror.symbol("store.Store.Put")),
      ElementsAre("store.proto", "google/protobuf/any.proto", "google/protobuf/struct.proto", "probe.proto"));
  EXPECT_THAT(files_in(mirror.symbol("store.Item")), ElementsAre("store.proto"));
  EXPECT_THAT(files_in(mirror.file("probe.proto")), ElementsAre("probe.proto"));
  EXPECT_EQ(file_in(mirror.file("store.proto")).message_type(0).field(0).json_name(), "itemName");
}

HTTP_TEST(Reflection, ShowsNothingElseThatIsLinked) {
  const Server server([](mt::App& app) { app.serve_grpc(probe::ProbeService()); });
  Mirror mirror(server);
  for (const char* name : {"store.proto", "google/protobuf/descriptor.proto", "mt_private/health.proto", ""})
    EXPECT_THAT(files_in(mirror.file(name)), ElementsAre("NOT_FOUND")) << name;
  for (const char* name : {"store.Item", "mt.detail.health.Health", "google.protobuf.Any", ""})
    EXPECT_THAT(files_in(mirror.symbol(name)), ElementsAre("NOT_FOUND")) << name;
  EXPECT_THAT(files_in(mirror.ask(Question())), ElementsAre("INVALID_ARGUMENT"));
}

HTTP_TEST(Reflection, FindsExtensions) {
  const Server server = shop();
  Mirror mirror(server);
  const auto numbers_of = [&](const char* type) {
    return mirror.ask(&Question::mutable_all_extension_numbers_of_type, type);
  };
  EXPECT_THAT(numbers_of("store.Item").all_extension_numbers_response().extension_number(), ElementsAre(100));
  EXPECT_THAT(files_in(numbers_of("store.Nothing")), ElementsAre("NOT_FOUND"));
  Question question;
  question.mutable_file_containing_extension()->set_containing_type("store.Item");
  question.mutable_file_containing_extension()->set_extension_number(100);
  EXPECT_EQ(files_in(mirror.ask(question)).front(), "store.proto");
  question.mutable_file_containing_extension()->set_extension_number(101);
  EXPECT_THAT(files_in(mirror.ask(question)), ElementsAre("NOT_FOUND"));
}

HTTP_TEST(Reflection, ShowsTheStandardServicesAsTheirRealFilesDo) {
  const Server server = shop();
  Mirror mirror(server);
  for (const auto* linked :
       {Question::descriptor()->file(), grpc::health::v1::HealthCheckRequest::descriptor()->file()}) {
    FileDescriptorProto with_json_names;
    linked->CopyTo(&with_json_names);
    linked->CopyJsonNameTo(&with_json_names);
    google::protobuf::DescriptorPool real_pool;
    const auto* real = real_pool.BuildFile(with_json_names);
    google::protobuf::DescriptorPool pool;
    const auto* shown = pool.BuildFile(file_in(mirror.symbol(real->service(0)->full_name())));
    ASSERT_NE(shown, nullptr);
    EXPECT_EQ(shown->name(), real->name());
    for (const int index : upto(shown->service(0)->method_count()))
      EXPECT_EQ(shown->service(0)->method(index)->DebugString(),
                real->service(0)->method(index)->DebugString());
    for (const int index : upto(shown->message_type_count())) {
      const auto* message = shown->message_type(index);
      EXPECT_EQ(message->DebugString(), real->FindMessageTypeByName(message->name())->DebugString());
    }
  }
}

HTTP_TEST(Reflection, WhatIsTurnedOffIsNotShown) {
  const Server server = shop({"--grpc.health=false"});
  Mirror mirror(server);
  EXPECT_THAT(mirror.services(), testing::Not(testing::Contains("grpc.health.v1.Health")));
  EXPECT_THAT(files_in(mirror.symbol("grpc.health.v1.Health")), ElementsAre("NOT_FOUND"));

  const Server closed = shop({"--grpc.reflection=false"});
  EXPECT_FAILS(Mirror(closed, v1).call.read(), Code::unimplemented);
  EXPECT_FAILS(Mirror(closed, v1alpha).call.read(), Code::unimplemented);
}

HTTP_TEST(Reflection, ShowsTheUsersOwnHealthOnce) {
  const Server server([](mt::App& app) { app.serve_grpc(grpc::health::v1::HealthService()); },
                      {"--grpc.health=false"});
  Mirror mirror(server);
  EXPECT_EQ(std::ranges::count(mirror.services(), "grpc.health.v1.Health"), 1);
  EXPECT_TRUE(file_in(mirror.symbol("grpc.health.v1.Health")).options().has_go_package());
}

HTTP_TEST(Reflection, AStreamThatReachesItsDeadlineIsNoFailure) {
  const Server server = shop();
  Mirror mirror(server, v1, 1s);
  EXPECT_FALSE(mirror.services().empty());
  take(2s);
  EXPECT_EQ(server.app().stats().front().in_flight, 0);
  EXPECT_EQ(server.app().stats().front().failed, 0);
}

HTTP_TEST(Reflection, AnOpenStreamDoesNotHoldUpAStop) {
  const Server server = shop({"--timeouts.drain", "60s"});
  Mirror mirror(server);
  EXPECT_FALSE(mirror.services().empty());
  const Stopwatch stopwatch;
  server.app().stop();
  EXPECT_LT(stopwatch.elapsed(), 5s);
  EXPECT_FAILS(mirror.call.read(), Code::unavailable);
}

}  // namespace
