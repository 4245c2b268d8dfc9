#include <load/flags.h>

#include <load/payload.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <fstream>

namespace load {
namespace {

constexpr std::size_t largest_body = (std::size_t{16} << 20U) - 4;
constexpr std::size_t largest_datagram = 65507;
constexpr std::size_t open_loop_pipeline = 128;
constexpr std::size_t most_bytes_under_way = std::size_t{4} << 30U;

void require(bool holds, const std::string& flag, const std::string& complaint) {
  if (!holds) throw CLI::ValidationError(flag, complaint);
}

/// Reads the number at the start of `text`, and leaves the rest there.
template <class T>
std::optional<T> take_number(std::string_view& text) {
  T number{};
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return {};
  text = {rest, text.end()};
  return number;
}

// CLI11's own conversion would take "010" as octal, and its ranges let "nan" through.
template <class T, class Target>
void add_number(CLI::App& app, const std::string& names, Target& target, T least, T most,
                const std::string& help) {
  const auto store = [=, &target](const CLI::results_t& values) {
    const std::string& given = values.front();
    std::string_view text = given;
    const std::optional<T> number = take_number<T>(text);
    require(number && text.empty() && *number >= least && *number <= most, names.substr(names.find("--")),
            fmt::format("'{}' is not a number from {} to {}", given, least, most));
    target = number.value_or(least);
    return true;
  };
  app.add_option(names, CLI::callback_t(store), help)->type_name("N");
}

template <class Target>
void add_duration(CLI::App& app, const std::string& names, Target& target, const std::string& help) {
  const auto store = [=, &target](const CLI::results_t& values) {
    const std::string& given = values.front();
    const std::map<std::string_view, double> units{{"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
                                                   {"", 1},      {"m", 60},    {"h", 3600}};
    std::string_view text = given;
    const double number = take_number<double>(text).value_or(0);
    const double seconds = units.contains(text) ? number * units.at(text) : 0;
    require(seconds >= 1e-6 && seconds <= 1000 * 3600, names.substr(names.find("--")),
            fmt::format("'{}' is not a time from 1us to 1000h, such as 250ms, 10s or 5m", given));
    target = std::chrono::round<mt::Duration>(std::chrono::duration<double>(seconds));
    return true;
  };
  app.add_option(names, CLI::callback_t(store), help)->type_name("TIME");
}

const std::map<std::string, Protocol>& protocols() {
  static const std::map<std::string, Protocol> by_name{
      {"tcp", Protocol::tcp}, {"udp", Protocol::udp}, {"http", Protocol::http}, {"grpc", Protocol::grpc}};
  return by_name;
}

std::string read_message(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 65536> piece{};
  while (file && bytes.size() <= largest_grpc_message)
    bytes.append(piece.data(), static_cast<std::size_t>(file.read(piece.data(), piece.size()).gcount()));
  require(bytes.size() <= largest_grpc_message, "--data-binary", "the file is larger than 16 MiB");
  require(file.eof(), "--data-binary", fmt::format("cannot read '{}'", path));
  return bytes;
}

void describe(CLI::App& app, Command& command, std::string& protocol) {
  Plan& plan = command.plan;
  app.add_option("ADDR", command.address, "host:port, [::1]:port or unix:/path")->required()->type_name("");
  app.add_option("-p,--protocol", protocol, "Length-prefixed echo, datagram echo, GET, or unary call (tcp)")
      ->check(CLI::IsMember(protocols()));
  add_number<std::size_t>(app, "-c,--connections", plan.connections, 1, 1'000'000, "Connections in all (16)");
  add_number<std::size_t>(app, "--pipeline", plan.pipeline, 1, 65536,
                          "Unanswered requests a connection (1; 128 with --rate, except for http)");
  add_number(app, "-s,--size", plan.size, id_size, largest_body, "tcp, udp: bytes of a request's body (64)");
  add_duration(app, "-d,--duration", plan.duration, "How long to send (10s, unless --requests is given)");
  add_number<std::uint64_t>(app, "-n,--requests", plan.requests, 1, 1'000'000'000'000, "Requests in all");
  add_number(app, "-r,--rate", plan.rate, 0.01, 1e8, "Open loop: requests a second, whatever the replies do");
  add_duration(app, "--timeout", plan.timeout, "A reply after this is a failure (1s)");
  add_number<std::size_t>(app, "-t,--threads", plan.threads, 1, 1024,
                          "Threads that share the connections (1)");
  app.add_flag("--empty-is-refusal", plan.empty_is_refusal, "tcp: a frame with no body is a refusal");
  app.add_option("--path", plan.http.path, "http: what to get (/); grpc: /package.Service/Method");
  app.add_option("-H,--header", plan.http.headers, "http, grpc: one more 'Name: value'")
      ->allow_extra_args(false);
  add_number(app, "--status", plan.http.status, 200, 599, "http: the right status (200)");
  app.add_option("--body-contains", plan.http.body_contains, "http, grpc: a text that the reply must have");
  CLI::Option* data = app.add_option("--data", plan.grpc.json, "grpc: the request in JSON (an empty one)");
  app.add_option_function<std::string>(
         "--data-binary", [&plan](const std::string& path) { plan.grpc.request = read_message(path); },
         "grpc: a file with the serialized request")
      ->type_name("FILE")
      ->excludes(data->type_name("JSON"));
  app.add_flag("--json", command.json, "Print the summary as one JSON object");
  app.add_flag("-q,--quiet", command.quiet, "Print no progress");
  app.set_version_flag("--version", MT_LOAD_VERSION);
  app.footer("The exit status is 0 if no request failed, 1 otherwise, and 2 for bad flags.");
}

void check_http(const HttpPlan& http) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  require(http.path.starts_with('/') && http.path.find(' ') == std::string::npos &&
              std::ranges::none_of(http.path, is_control),
          "--path", "it must start with / and have no space or control character");
  for (const std::string& header : http.headers) {
    const std::size_t colon = header.find_first_of(": ");
    require(colon != 0 && colon != std::string::npos && header[colon] == ':' &&
                std::ranges::none_of(header, is_control),
            "--header", "it must be one line of the form 'Name: value'");
  }
}

/// Checks the flags against each other, and fills in the defaults that depend on others.
void complete(const CLI::App& app, Command& command, const std::string& protocol) {
  Plan& plan = command.plan;
  plan.protocol = protocols().at(protocol);
  const bool http = plan.protocol == Protocol::http;
  const bool grpc = plan.protocol == Protocol::grpc;
  require(command.address.find("://") == std::string::npos, "ADDR",
          "give host:port, not a URL; see --protocol and --path");
  for (const char* flag : {"--path", "--header", "--body-contains"})
    require(http || grpc || app.count(flag) == 0, flag, "it needs --protocol http or grpc");
  for (const char* flag : {"--data", "--data-binary"})
    require(grpc || app.count(flag) == 0, flag, "it needs --protocol grpc");
  require(http || app.count("--status") == 0, "--status", "it needs --protocol http");
  require(!grpc || app.count("--size") == 0, "--size", "a gRPC request comes from --data or --data-binary");
  require(!http || app.count("--size") == 0, "--size", "an HTTP GET has no body");
  require(!plan.empty_is_refusal || plan.protocol == Protocol::tcp, "--empty-is-refusal",
          "it needs --protocol tcp");
  require(plan.protocol != Protocol::udp || plan.size <= largest_datagram, "--size",
          fmt::format("a datagram holds at most {} bytes", largest_datagram));
  require(plan.threads <= plan.connections, "--threads", "each thread needs a connection; see --connections");
  check_http(plan.http);
  if (grpc) {
    const std::string& path = plan.http.path;
    require(std::ranges::count(path, '/') == 2 && !path.starts_with("//") && !path.ends_with('/'), "--path",
            "gRPC needs one such as /helloworld.Greeter/SayHello");
    plan.size = std::max({plan.size, plan.grpc.request.size(), plan.grpc.json.value_or("").size()});
  }

  if (!plan.duration && !plan.requests) plan.duration = std::chrono::seconds(10);
  if (plan.rate && !http && app.count("--pipeline") == 0) plan.pipeline = open_loop_pipeline;
  if (!command.address.starts_with("unix:")) plan.http.host = command.address;
  require(plan.connections * plan.pipeline <= most_bytes_under_way / plan.size,
          grpc ? "--connections, --pipeline and the request" : "--connections, --pipeline and --size",
          "together they allow more than 4 GiB under way");
}

}  // namespace

std::variant<Command, int> parse_flags(int argc, const char* const* argv) {
  CLI::App app("Sends requests to a server, checks every reply, and reports outcomes and latency.",
               "mt-load");
  Command command;
  std::string protocol = "tcp";
  describe(app, command, protocol);
  try {
    app.parse(argc, argv);
    complete(app, command, protocol);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "mt-load: {}\nTry mt-load --help.\n", error.what());
    return bad_flags_status;
  }
  return command;
}

}  // namespace load
