#pragma once

#include <sync_frame/grpc/internal/calls/call_base.h>
#include <sync_frame/grpc/internal/calls/method_table.h>
#include <sync_frame/internal/http2/stream.h>

namespace mt::detail::frame {

/// One gRPC call on a server. call.cpp has its life, call_input.cpp its requests, and call_output.cpp its
/// replies.
class Call final : public HttpExchange, public Http2Stream, CallBase {
 public:
  Call(const ServedMethod& method, const MethodTable& table, Http2Connection& connection) noexcept
      : Http2Stream(*this, connection), CallBase(method.path, request), method_(method), table_(table) {}

 private:
  std::string_view name() const noexcept override { return method_.short_name; }
  std::string describe() const override;
  void begin(bool has_body) override;
  void read_headers();
  Result<void> serve() override;
  bool refuse(const Error& why) override;
  Result<HttpResponse> run_handler() override;
  [[nodiscard]] Result<void> run_method();
  [[nodiscard]] Result<void> run_middleware();
  /// Ends the call, unless the failure is one to log.
  [[nodiscard]] bool end_quietly(const Error& why);
  void on_client_gone() noexcept override;
  bool is_patient() const noexcept override { return method_.is_streaming(); }
  /// Makes it the call's status, whatever the handler returns. The first stays.
  const Error& fail(const Error& why) noexcept;
  /// The same if its deadline has passed. Or a loop that ends at any failure would pass off half of its
  /// messages as all.
  [[nodiscard]] Error fail_if_late(const Error& why) noexcept {
    return why == Errc::timed_out && deadline.passed() ? fail(why) : why;
  }

  void reject(const Error& why) override;
  void on_data(std::string_view piece) override;
  void on_input_end() override;
  void read_on() noexcept override;
  Input input() const noexcept override;
  Result<void> read_body() override;
  Result<void> read(grpc::Message& into) override;
  Result<void> read_status() const override;
  bool was_compressed() const noexcept override { return was_compressed_; }
  [[nodiscard]] Result<void> wait_for_input();
  [[nodiscard]] Result<void> wait_for_only_message();
  [[nodiscard]] Result<void> read_only_message(grpc::Message& into);
  [[nodiscard]] Result<void> read_next_message(grpc::Message& into);
  [[nodiscard]] Result<void> parse_front(grpc::Message& into);

  Result<void> write(const grpc::Message& message) override;
  Result<void> reply(const grpc::Message& message) override;
  void send_headers() override;
  void set_compression(bool is_on) noexcept override { compresses_ = is_on; }
  void add_trailers(http2::FieldList& trailers) override;
  [[nodiscard]] Result<void> put_message(const grpc::Message& message);
  void add_head(http2::FieldList& head);
  /// Sends the status.
  void end_call(grpc::Code code, std::string_view message = {});
  void add_failure_trailers(grpc::Code code, std::string_view message);

  const ServedMethod& method_;
  const MethodTable& table_;
  grpc::MessageQueue messages_;
  LocalCondition input_;
  std::size_t max_receive_ = 0;
  std::size_t sent_added_headers_ = 0;  // Those that middleware adds later are trailers.
  grpc::Encoding encoding_ = grpc::Encoding::identity;
  grpc::Code code_ = grpc::Code::ok;
  bool wants_input_ = false;  // The message at the front may take more than the window.
  bool was_compressed_ = false;
  bool accepts_gzip_ = false;
  bool compresses_ = false;
  bool announces_gzip_ = false;
  bool has_succeeded_ = false;  // Its handler.
  bool has_ended_ = false;
  std::unique_ptr<Error> failure_;
  std::unique_ptr<Error> read_end_;  // Why the latest read failed.
};

}  // namespace mt::detail::frame
