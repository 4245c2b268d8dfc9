// A chat room: one gRPC call for each member, which streams both ways.
//
//   chat_server --listen 127.0.0.1:50051 &
//   chat_client 127.0.0.1:50051 Ada

#include <chat.mt.h>
#include <sync_frame/sync_frame.h>

#include <list>
#include <mutex>

namespace {

/// The members' mailboxes, for all worker threads. With `--mode processes`, each process has its own.
class Members {
 public:
  using List = std::list<mt::Address<chat::Line>>;

  List::iterator add(mt::Address<chat::Line> member) {
    const std::lock_guard lock(mutex_);
    return members_.insert(members_.end(), std::move(member));
  }
  void remove(List::iterator member) {
    const std::lock_guard lock(mutex_);
    members_.erase(member);
  }
  /// One whose mailbox is full misses the line, so a slow reader holds nobody up.
  void tell_all(const chat::Line& line) {
    const std::lock_guard lock(mutex_);
    for (const auto& member : members_) std::ignore = member.try_send(line);
  }

 private:
  mt::Mutex mutex_;
  List members_;
};

struct Room : chat::RoomService {
  mt::Result<void> Join(mt::grpc::Reader<chat::Line>& in, mt::grpc::Writer<chat::Line>& out) const override {
    mt::Mailbox<chat::Line> inbox;
    const auto listen = [&] {
      const auto member = members->add(inbox.address());
      while (const auto line = in.read()) members->tell_all(*line);
      members->remove(member);
      inbox.close();
    };
    const auto listening = mt::spawn(listen).value();
    while (const auto line = inbox.receive()) {
      if (auto sent = out.write(*line); !sent) return sent;
    }
    return in.status();
  }

  std::shared_ptr<Members> members = std::make_shared<Members>();
};

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  app.serve_grpc(Room());
  app.set_default("grpc.max_receive", "4KiB");  // So a full mailbox holds at most 1 MiB.
  return app.run();
}
