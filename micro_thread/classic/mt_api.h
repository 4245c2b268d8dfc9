#ifndef MICRO_THREAD_CLASSIC_MT_API_H
#define MICRO_THREAD_CLASSIC_MT_API_H

// The classic interface, in C++98. Times are milliseconds, and a negative timeout means for ever.
// A timeout sets errno to ETIME; any other failure sets it to the cause.

#include <netinet/in.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <vector>

namespace NS_MICRO_THREAD {

using std::vector;

// The scheduler

/// Makes the calling thread a scheduler, and the caller its first micro-thread. Harmless if it is one.
bool mt_init_frame(int argc = 0, char* const argv[] = NULL);

/// Sets the stack size of later micro-threads, on this scheduler and on those not yet made.
void mt_set_stack_size(unsigned int bytes);

/// Queues `entry`, a `void (*)(void*)`, as a detached micro-thread. NULL on failure.
void* mt_start_thread(void* entry, void* args);

/// Parks for `ms`, or yields if that is zero or less. Nothing cuts it short.
void mt_sleep(int ms);

/// The Unix time, in milliseconds.
unsigned long long mt_time_ms();

/// Stores one pointer, which a micro-thread shares with its tasks at any depth.
void mt_set_msg_private(void* data);
/// The pointer that `mt_set_msg_private` stored, or NULL.
void* mt_get_msg_private();

/// One task of `mt_exec_all_task`. Derive from it and override `Process`.
class IMtTask {
 public:
  IMtTask() : _type(0), _result(0) {}
  virtual ~IMtTask() {}
  /// The task's work, which may park.
  virtual int Process() { return -1; }

  /// Stores the task's result.
  void SetResult(int result) { _result = result; }
  /// What `Process` returned.
  int GetResult() const { return _result; }
  /// Stores a tag of your own.
  void SetTaskType(int type) { _type = type; }
  /// The tag.
  int GetTaskType() const { return _type; }

 protected:
  int _type;
  int _result;
};

/// The tasks for `mt_exec_all_task`.
typedef std::vector<IMtTask*> IMtTaskList;

/// Runs the tasks side by side, and stores what each returns with `SetResult`. NULL entries are skipped.
/// 0 once all have ended, or -1 if there are too few stacks, and then none has run.
int mt_exec_all_task(IMtTaskList& tasks);

// Descriptors that the caller owns. A timeout of 0 tries once.

/// Like `read`. Returns the byte count, 0 at the end, -2 on a timeout or -3 on an error.
ssize_t mt_read(int fd, void* buf, size_t nbyte, int timeout);
/// Like `recv`, with the results of `mt_read`.
ssize_t mt_recv(int fd, void* buf, int len, int flags, int timeout);
/// Like `recvfrom`, with the results of `mt_read`.
int mt_recvfrom(int fd, void* buf, int len, int flags, struct sockaddr* from, socklen_t* fromlen,
                int timeout);

/// Writes all the bytes. Returns their count, -3 on a timeout or -2 on an error.
ssize_t mt_write(int fd, const void* buf, size_t nbyte, int timeout);
/// Like `mt_write`, with the flags of `send`.
ssize_t mt_send(int fd, const void* buf, size_t nbyte, int flags, int timeout);

/// Like `sendto`. Returns the byte count, -3 on a timeout or -2 on an error.
int mt_sendto(int fd, const void* buf, int len, int flags, const struct sockaddr* to, int tolen, int timeout);
/// Like `connect`. Returns 0, -3 on a timeout or -2 on an error.
int mt_connect(int fd, const struct sockaddr* addr, int addrlen, int timeout);
/// Like `accept`. Returns the new descriptor, -3 on a timeout or -2 on an error.
int mt_accept(int fd, struct sockaddr* addr, socklen_t* addrlen, int timeout);

/// Waits for epoll `events`. Returns those that occurred, or 0 on a timeout or an error.
int mt_wait_events(int fd, int events, int timeout);

// Request and reply. All these calls have the results of `mt_tcpsendrcv`.

/// The message's length, which may exceed `len`; 0 if it needs more to tell; less than 0 if it is malformed.
typedef int (*MtFuncTcpMsgLen)(void* buf, int len);

/// How `mt_tcpsendrcv_ex` uses its connection.
enum MT_TCP_CONN_TYPE {
  MT_TCP_SHORT = 1,      ///< A new connection for this call.
  MT_TCP_LONG,           ///< A pooled connection.
  MT_TCP_SHORT_SNDONLY,  ///< A new connection, and no reply.
  MT_TCP_LONG_SNDONLY,   ///< A pooled connection, and no reply.
  MT_TCP_BUTT            ///< The end of the list; not a valid type.
};

/// Sends one datagram, and receives the peer's reply into `buf`.
int mt_udpsendrcv(struct sockaddr_in* dst, void* pkg, int len, void* buf, int& size, int timeout);
/// Sends a request on a pooled connection, and receives the reply into `buf`. `size` is the buffer's size
/// going in, and the reply's length on success.
///
/// Returns 0, or: -1 for no socket, -2 if the send failed, -3 if the receive failed or timed out, -4 if the
/// connect did, -5 if the checker rejected the reply, -6 if that does not fit, -7 if the peer closed (`size`
/// is then the bytes so far), -10 for a bad argument and -11 for no memory.
int mt_tcpsendrcv(struct sockaddr_in* dst, void* pkg, int len, void* buf, int& size, int timeout,
                  MtFuncTcpMsgLen checker);

/// Like `mt_tcpsendrcv`, but on success `*buf` is the reply, which the caller must `free`.
int mt_tcpsendrcv_v2(struct sockaddr_in* dst, void* pkg, int len, void** buf, int& size, int timeout,
                     MtFuncTcpMsgLen checker);

/// Like `mt_tcpsendrcv`, on the given type of connection. The send-only types accept NULL for `buf`, `size`
/// and `checker`.
int mt_tcpsendrcv_ex(struct sockaddr_in* dst, void* pkg, int len, void* buf, int* size, int timeout,
                     MtFuncTcpMsgLen checker, MT_TCP_CONN_TYPE type = MT_TCP_LONG);

/// F-Stack's checker. It returns what MtFuncTcpMsgLen does, and may set `len_detected` so as to be called
/// next only at that length. At the end of the stream it is called with `closed`, and accepts by returning
/// `len`.
typedef int (*MtFuncTcpMsgChecker)(void* buf, int len, bool closed, void* ctx, bool& len_detected);

/// F-Stack's calls. The library provides the memory, and `size` is only a guess at the reply's length. With
/// `keep`, success sets `buf` to the reply, which the caller must `free`; without, only the checker sees it.
/// Bytes past the reply give -5.
int mt_tcpsendrcv(struct sockaddr_in* dst, void* pkg, int len, void*& buf, int& size, int timeout,
                  MtFuncTcpMsgChecker checker, void* ctx = NULL, bool keep = false);
int mt_tcpsendrcv_ex(struct sockaddr_in* dst, void* pkg, int len, void*& buf, int& size, int timeout,
                     MtFuncTcpMsgChecker checker, void* ctx = NULL, MT_TCP_CONN_TYPE type = MT_TCP_LONG,
                     bool keep = false);

/// Lends a non-blocking socket in `*sock`, unconnected if it is new: always call `mt_connect`. NULL on
/// failure.
void* mt_get_keep_conn(struct sockaddr_in* dst, int* sock);

/// Closes the socket if `force`, and otherwise pools it. NULL is ignored.
void mt_free_keep_conn(void* conn, bool force);

}  // namespace NS_MICRO_THREAD

#endif
