// Our client against a real etcd, whose server is grpc-go.

#include "etcd.mt.h"
#include "messages.h"

namespace servers {
namespace {

namespace etcd = etcdserverpb;

class Etcd : public testing::Test {
 protected:
  void SetUp() override { need_program("etcd"); }

  /// Returns once it has elected itself.
  mt::grpc::Channel start() {
    const std::string clients = fmt::format("http://{}", client_port_.address());
    const std::string peers = fmt::format("http://{}", peer_port_.address());
    process_.emplace(Command{find_program("etcd").value(), "--data-dir", folder_ / "data",
                             "--listen-client-urls", clients, "--advertise-client-urls", clients,
                             "--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers,
                             "--initial-cluster", "default=" + peers, "--heartbeat-interval", "10",
                             "--election-timeout", "100", "--unsafe-no-fsync"});
    const mt::grpc::ClientOptions options = Target{client_port_.address()}.options();
    const auto answers = [&] { return etcd::KVClient(options).Range(query("any")).has_value(); };
    if (!eventually(answers)) throw std::runtime_error("etcd does not answer: " + process_->output());
    return mt::grpc::Channel(options);
  }

  static etcd::Query query(const std::string& key) {
    etcd::Query query;
    query.set_key(key);
    return query;
  }

 private:
  Folder folder_;
  ReservedPort client_port_;
  ReservedPort peer_port_;
  std::optional<ChildProcess> process_;
};

TEST_F(Etcd, OurClientPutsGetsAndWatches) {
  mt::run([&] {
    const mt::grpc::Channel channel = start();
    const etcd::KVClient store(channel);
    const mt::DeadlineScope limit(patience);
    auto watch = etcd::WatchClient(channel).Watch().value();
    etcd::Subscription subscription;
    *subscription.mutable_create() = query("colour");
    watch.write(subscription).value();
    EXPECT_TRUE(watch.read().value().created());
    EXPECT_EQ(store.Range(query("colour")).value().versions_size(), 0);

    for (const std::string& value :
         {std::string("red"), std::string(1'000'000, 'g'), std::string("b\0e", 3)}) {
      etcd::Entry entry;
      entry.set_key("colour");
      entry.set_value(value);
      const std::int64_t revision = store.Put(entry).value().header().revision();
      const etcd::Found found = store.Range(query("colour")).value();
      const etcd::News news = watch.read().value();
      ASSERT_EQ(found.versions_size(), 1);
      ASSERT_EQ(news.events_size(), 1);
      for (const etcd::Version& version : {found.versions(0), news.events(0).version()}) {
        EXPECT_EQ(version.revision(), revision);
        EXPECT_TRUE(version.value() == value);
      }
    }
    watch.cancel();
    EXPECT_EQ(status_text(store.Put({})), "INVALID_ARGUMENT: etcdserver: key is not provided");
  });
}

}  // namespace
}  // namespace servers
