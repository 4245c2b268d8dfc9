// A shop's JSON API, in front of a gRPC service, an HTTP service, Redis and PostgreSQL. See README.md.

#include "storefront.h"

#include <micro_thread/http/client.h>
#include <micro_thread/postgres/pool.h>
#include <micro_thread/redis/client.h>
#include <prices.mt.h>
#include <sync_frame/json.h>
#include <sync_frame/sync_frame.h>

using namespace std::chrono_literals;
using Json = nlohmann::json;

namespace {

struct Shop {
  mt::PerWorker<storefront::PricesClient> prices;
  mt::PerWorker<mt::http::Client> content;
  mt::PerWorker<mt::redis::Client> redis;
  mt::PerWorker<mt::postgres::Pool> db;
  mt::PerWorker<mt::SingleFlight<std::string>> review_loads;
};

storefront::Product product(const std::string& id) {
  storefront::Product message;
  message.set_id(id);
  return message;
}

mt::Result<std::string> name_of(const Shop& shop, const std::string& id) {
  const auto rows = shop.db->query("SELECT name FROM products WHERE id = $1", id);
  return rows ? rows->one<std::string>() : rows.error();
}

mt::Result<std::int64_t> price_of(const Shop& shop, const std::string& id) {
  return shop.prices->Quote(product(id)).map(&storefront::Price::cents);
}

mt::Result<int> stock_of(const Shop& shop, const std::string& id) {
  const auto count = shop.redis->call<int>("GET", "stock:" + id);
  return count.failed_with(mt::redis::Code::nil) ? 0 : count;
}

/// Redis caches them for a minute. After a miss, one caller asks the content service and the others wait for
/// its answer. The cache gets short deadlines of its own, so that it cannot use up the page's.
mt::Result<std::string> reviews_of(const Shop& shop, const std::string& id) {
  const std::string key = "reviews:" + id;
  if (auto cached = shop.redis->call<std::string>({"GET", key}, 50ms)) return cached;
  return shop.review_loads->run(id, [&]() -> mt::Result<std::string> {
    const auto response = shop.content->get("/reviews/" + mt::http::escape(id));
    if (!response) return response.error();
    if (!response->ok()) return mt::http::error(502);
    std::ignore = shop.redis->call({"SET", key, response->body, "EX", 60}, 50ms);
    return response->body;
  });
}

/// Asks all four backends at once. A part whose backend is down or late is null, and is named in "missing".
mt::Result<mt::HttpResponse> show_product(const Shop& shop, const mt::HttpRequest& request) {
  const std::string& id = request.param("id");
  const auto parse = [](const std::string& text) { return mt::http::parse_json(text); };
  const mt::DeadlineScope budget(300ms);
  const auto [name, price, stock, reviews] =
      mt::exec_all_task([&] { return name_of(shop, id); },   //
                        [&] { return price_of(shop, id); },  //
                        [&] { return stock_of(shop, id); },  //
                        [&] { return reviews_of(shop, id).and_then(parse); });
  if (name.failed_with(mt::postgres::Code::no_rows)) return mt::http::error(404);

  Json page{{"id", id}, {"missing", Json::array()}};
  const auto add = [&](const char* key, const auto& part) {
    page[key] = part ? Json(*part) : Json();
    if (!part) page["missing"].push_back(key);
  };
  add("name", name);
  add("cents", price);
  add("stock", stock);
  add("reviews", reviews);
  return mt::http::json_response(page);
}

/// Relays a gRPC stream as server-sent events. When the client leaves, that call is cancelled too.
mt::Result<mt::HttpResponse> watch_price(const Shop& shop, const mt::HttpRequest& request) {
  return mt::http::event_stream([shop, id = request.param("id")](mt::http::EventWriter send) {
    auto prices = shop.prices->Watch(product(id)).value();
    while (const auto price = prices.read()) send({.data = std::to_string(price->cents())}).value();
    return prices.status();
  });
}

/// Passes an upload of any size on, piece by piece.
mt::Result<mt::HttpResponse> store_image(const Shop& shop, const mt::HttpRequest& request) {
  const auto stored = shop.content->send(
      {.method = "PUT", .url = "/images/" + mt::http::escape(request.param("id")), .stream = [&](auto write) {
         return request.stream.copy_to(write);
       }});
  if (!stored) return stored.error();
  return mt::HttpResponse{.status = stored->ok() ? 204 : 502};
}

}  // namespace

void describe_storefront(mt::App& app) {
  const Shop shop{.prices = app.client<storefront::PricesClient>("prices"),
                  .content = app.client<mt::http::Client>("content"),
                  .redis = app.client<mt::redis::Client>("redis"),
                  .db = app.client<mt::postgres::Pool>("db"),
                  .review_loads = app.per_worker<mt::SingleFlight<std::string>>()};
  const auto token = app.secret("token", "The bearer token that every request needs");
  const mt::RateLimiter limiter({.per_second = 50, .burst = 100});

  app.use(mt::http::access_log());
  app.use([=](const mt::HttpRequest& request, mt::http::Next next) -> mt::Result<mt::HttpResponse> {
    if (!limiter.try_acquire(request.peer.host())) return mt::http::error(429);
    if (token.get().empty() || request.header("Authorization") != "Bearer " + token.get())
      return mt::http::error(401);
    return next();
  });
  app.serve_http({{"GET", "/products/{id}", std::bind_front(show_product, shop)},
                  {"GET", "/products/{id}/price", std::bind_front(watch_price, shop)},
                  {"PUT",
                   "/products/{id}/image",
                   std::bind_front(store_image, shop),
                   {.max_body = 10'000'000'000, .stream_body = true}}});
}
