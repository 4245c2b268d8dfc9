// An HTTP server for real clients to try.

#include <sync_frame/json.h>
#include <sync_frame/sync_frame.h>

using namespace std::chrono_literals;
using mt::HttpRequest;
using mt::HttpResponse;

namespace {

HttpResponse take_upload(const HttpRequest& request) {
  std::size_t size = 0;
  const auto count = [&](std::string_view piece) { return size += piece.size(), mt::Result<void>(); };
  request.stream.copy_to(count).value();
  return {.body = std::to_string(size)};
}

HttpResponse give_download(const HttpRequest& request) {
  const auto send = [thousands = std::stoul(request.param("thousands"))](HttpResponse::Writer write) {
    const std::string piece(100'000, 'x');
    for (std::size_t left = thousands; left != 0; left -= 100) write(piece).value();
    return mt::Result<void>();
  };
  return {.stream = send, .stream_timeout = 100s};
}

HttpResponse describe(const HttpRequest& request) {
  nlohmann::json fields{{"cookie", request.cookie("visit").value_or("none")}};
  for (const mt::http::Form::Field& field : request.form().value().fields)
    fields[field.name] = field.filename.value_or("") + ':' + field.value;
  return mt::http::json_response(fields);
}

// The picture holds the page's load event back until the script has done.
HttpResponse page(const HttpRequest& /*request*/) {
  HttpResponse response{.headers = {{"Content-Type", "text/html"}}, .body = std::string(2000, ' ') + R"(
    <pre id="out"></pre><img src="/hold"><script>
    const events = new EventSource('/events');
    events.addEventListener('news', async (event) => {
      events.close();
      const form = new FormData();
      form.append('news', JSON.stringify([event.data, event.lastEventId]));
      form.append('file', new Blob(['bytes']), 'a.txt');
      out.textContent = await (await fetch('/form', {method: 'POST', body: form})).text();
      fetch('/release');
    });
    </script>)"};
  response.set_cookie({"visit", "first"});
  return response;
}

HttpResponse events(const HttpRequest& /*request*/) {
  return mt::http::event_stream([](mt::http::EventWriter send) {
    send({.data = "two\nlines", .name = "news", .id = "7"}).value();
    mt::Result<void> ended = mt::sleep_until(mt::Deadline::never());
    mt::log::info("the events ended: {}", ended.error());
    return ended;
  });
}

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  static mt::Event released;
  app.use(mt::http::gzip());
  app.serve_http({{"GET", "/", page},
                  {"GET", "/events", events},
                  {"GET",
                   "/hold",
                   [](const HttpRequest&) { return released.wait().value(), HttpResponse{204}; },
                   {.timeout = 60s}},
                  {"GET", "/release", [](const HttpRequest&) { return released.set(), HttpResponse{204}; }},
                  {"POST", "/form", describe},
                  {"GET", "/download/{thousands}", give_download},
                  {"*", "/{id}/image", take_upload, {.max_body = UINT64_MAX, .stream_body = true}},
                  {"GET", "/7", [](const HttpRequest&) { return mt::http::json_response({{"id", 7}}); }}});
  return app.run();
}
