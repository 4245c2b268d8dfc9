#ifndef MICRO_THREAD_CLASSIC_MT_MSG_H
#define MICRO_THREAD_CLASSIC_MT_MSG_H

namespace NS_MICRO_THREAD {

/// The base of a request that is handled in a micro-thread.
class IMtMsg {
 public:
  IMtMsg() {}
  virtual ~IMtMsg() {}
  /// Handles the request. It may park.
  virtual int HandleProcess() { return -1; }
};

}  // namespace NS_MICRO_THREAD

#endif
