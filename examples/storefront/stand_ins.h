#pragma once

// Stand-ins for the shop's own two services, so that the storefront has something to call.

#include <prices.mt.h>
#include <sync_frame/sync_frame.h>

struct RisingPrices : storefront::PricesService {
  static storefront::Price price(std::int64_t cents) {
    storefront::Price message;
    message.set_cents(cents);
    return message;
  }

  mt::Result<storefront::Price> Quote(const storefront::Product& /*product*/) const override {
    return price(250);
  }

  mt::Result<void> Watch(const storefront::Product& /*product*/,
                         mt::grpc::Writer<storefront::Price>& out) const override {
    for (std::int64_t cents = 250;; ++cents) {
      out.write(price(cents)).value();
      mt::sleep(std::chrono::seconds(1)).value();
    }
  }
};

/// The prices service and the content service, on one port.
inline void describe_stand_ins(mt::App& app) {
  const auto reviews = [](const mt::HttpRequest&) { return mt::HttpResponse{.body = R"(["Lovely"])"}; };
  const auto image = [](const mt::HttpRequest& request) {
    std::size_t size = 0;
    for (std::string_view piece; !(piece = request.stream.read().value()).empty();) size += piece.size();
    mt::log::info("an image of {} bytes", size);
    return mt::HttpResponse{.status = 204};
  };
  app.serve_grpc(RisingPrices());
  app.serve_http({{"GET", "/reviews/{id}", reviews},
                  {"PUT", "/images/{id}", image, {.max_body = 10'000'000'000, .stream_body = true}}});
}
