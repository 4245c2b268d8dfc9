#include <micro_thread/redis/error.h>

namespace mt::redis {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "redis"; }

  [[nodiscard]] std::string message(int value) const override {
    switch (static_cast<Code>(value)) {
      case Code::error: return "Redis gave an error";
      case Code::wrong_type: return "The key holds another type";
      case Code::no_auth: return "The login is missing or wrong";
      case Code::no_permission: return "The user may not do that";
      case Code::no_script: return "The server does not have the script";
      case Code::read_only: return "The server is a read-only replica";
      case Code::loading: return "The server is loading its data";
      case Code::busy: return "The server is busy with a script";
      case Code::master_down: return "The replica has lost its master";
      case Code::out_of_memory: return "The server is at its memory limit";
      case Code::aborted: return "The server dropped the transaction";
      case Code::moved: return "Another node of the cluster has the key";
      case Code::ask: return "The key is moving to another node of the cluster";
      case Code::try_again: return "Some of the keys are moving to another node of the cluster";
      case Code::cross_slot: return "The keys are in different slots of the cluster";
      case Code::cluster_down: return "The cluster is down";
      case Code::conflict: return "A watched key has changed";
      case Code::nil: return "The reply is nil";
      case Code::unexpected_reply: return "The reply does not fit the type";
    }
    return "Unknown Redis error";
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const Category category;
  return category;
}

}  // namespace mt::redis
