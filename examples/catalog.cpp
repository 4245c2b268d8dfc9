// Keeps products' titles in PostgreSQL, with Redis as a cache in front:
//
//   catalog --backends.db.url postgresql://localhost/shop --backends.cache.url redis://localhost &
//   curl -X PUT -d 'A teapot' localhost:8080/products/7
//   curl localhost:8080/products/7

#include <micro_thread/postgres/pool.h>
#include <micro_thread/redis/client.h>
#include <sync_frame/sync_frame.h>

using namespace std::chrono_literals;

namespace {

using Title = std::optional<std::string>;

constexpr int cached_for_seconds = 10;  // It also bounds how long a read that races a write stays stale.
constexpr auto cache_timeout = 100ms;

// The lock keeps workers that start together from making the table at the same time.
constexpr std::string_view schema = R"(
  SELECT pg_advisory_xact_lock(1);
  CREATE TABLE IF NOT EXISTS products (id text PRIMARY KEY, title text NOT NULL))";

/// Without the cache, it is only slower.
mt::Result<Title> find_title(const mt::postgres::Pool& db, const mt::redis::Client& cache,
                             const std::string& id) {
  const std::string key = "title:" + id;
  if (const auto cached = cache.call<Title>({"GET", key}, cache_timeout); cached && *cached) return *cached;
  const auto rows = db.query({"SELECT title FROM products WHERE id = $1", id}, {}, {.idempotent = true});
  if (!rows) return rows.error();
  if (rows->empty()) return Title();
  mt::Result<Title> title = rows->one<Title>();
  if (title && *title)
    std::ignore = cache.call({"SET", key, **title, "EX", cached_for_seconds}, cache_timeout);
  return title;
}

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  const auto db = app.client<mt::postgres::Pool>("db");
  const auto cache = app.client<mt::redis::Client>("cache");
  const auto loads = std::make_shared<mt::SingleFlight<Title>>();
  const mt::RateLimiter writes({.per_second = 1, .burst = 5});  // For each product, over all workers.

  app.on_start([=] { db->run_script(schema).value(); });

  const auto get = [=](const mt::HttpRequest& request) -> mt::Result<mt::HttpResponse> {
    const std::string& id = request.param("id");
    const mt::Result<Title> title = loads->run(id, [&] { return find_title(*db, *cache, id); });
    if (!title) return title.error();
    return *title ? mt::HttpResponse{.body = **title} : mt::HttpResponse{.status = 404};
  };
  const auto put = [=](const mt::HttpRequest& request) -> mt::Result<mt::HttpResponse> {
    const std::string& id = request.param("id");
    if (!writes.try_acquire(id)) return mt::HttpResponse{.status = 429, .headers = {{"Retry-After", "1"}}};
    const auto written = db->query(
        "INSERT INTO products VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET title = $2", id, request.body);
    if (!written) return written.error();
    std::ignore = cache->call({"DEL", "title:" + id}, cache_timeout);
    loads->forget(id);
    return mt::HttpResponse{.status = 204};
  };
  app.serve_http({{"GET", "/products/{id}", get}, {"PUT", "/products/{id}", put}});

  app.periodic_job(1h, [=] {
    mt::log::info("{} products", db->query("SELECT count(*) FROM products").value().one<long>().value());
  });
  app.set_default("listen", "8080");
  return app.run();
}
