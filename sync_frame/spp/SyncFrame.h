#ifndef SYNC_FRAME_SPP_SYNCFRAME_H
#define SYNC_FRAME_SPP_SYNCFRAME_H

#include "SyncMsg.h"

namespace SPP_SYNCFRAME {

/// Runs messages in micro-threads. Each thread has its own.
class CSyncFrame {
 public:
  /// The calling thread's frame.
  static CSyncFrame* Instance();
  /// Undoes InitFrame. Messages that are running go on.
  static void Destroy();

  /// Makes the thread a scheduler, if it is none. `max` bounds the messages that run at once. Stacks are made
  /// as they are needed, so `min` is ignored. 0, or -1.
  int InitFrame(CServerBase* base, int max = 50000, int min = 200);
  /// What InitFrame was given.
  CServerBase* GetServerBase() const;

  /// Queues `message` for a micro-thread of its own, and deletes it afterwards. If it cannot, it deletes the
  /// message at once and gives -1.
  int Process(CSyncMsg* message);
  /// The message that the caller handles, or whose task it is; NULL if there is none.
  CSyncMsg* GetCurrentMsg() const;
  /// The messages that are queued or running.
  int GetThreadNum() const;

  /// Like `mt_sleep`.
  void sleep(int ms) { mt_sleep(ms); }

 private:
  CSyncFrame() {}
};

}  // namespace SPP_SYNCFRAME

#endif
