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

/// Zero or less yields. Nothing cuts it short.
void mt_sleep(int ms);

/// Unix time.
unsigned long long mt_time_ms();

/// One pointer, shared by a micro-thread and its tasks at any depth.
void mt_set_msg_private(void* data);
void* mt_get_msg_private();

class IMtTask {
 public:
  IMtTask() : _type(0), _result(0) {}
  virtual ~IMtTask() {}
  virtual int Process() { return -1; }

  void SetResult(int result) { _result = result; }
  int GetResult() const { return _result; }
  void SetTaskType(int type) { _type = type; }
  int GetTaskType() const { return _type; }

 protected:
  int _type;
  int _result;
};

typedef std::vector<IMtTask*> IMtTaskList;

/// Runs the tasks side by side, and stores what each returns with `SetResult`. NULL entries are skipped.
/// 0 once all have ended, or -1 if there are too few stacks, and then none has run.
int mt_exec_all_task(IMtTaskList& tasks);

// Descriptors that the caller owns. A timeout of 0 tries once.

/// The byte count, or 0 at the end. -2 on timeout, -3 on error.
ssize_t mt_read(int fd, void* buf, size_t nbyte, int timeout);
ssize_t mt_recv(int fd, void* buf, int len, int flags, int timeout);
int mt_recvfrom(int fd, void* buf, int len, int flags, struct sockaddr* from, socklen_t* fromlen,
                int timeout);

/// The whole length. -3 on timeout, -2 on error.
ssize_t mt_write(int fd, const void* buf, size_t nbyte, int timeout);
ssize_t mt_send(int fd, const void* buf, size_t nbyte, int flags, int timeout);

/// The byte count; 0 once connected; the new descriptor. -3 on timeout, -2 on error.
int mt_sendto(int fd, const void* buf, int len, int flags, const struct sockaddr* to, int tolen, int timeout);
int mt_connect(int fd, const struct sockaddr* addr, int addrlen, int timeout);
int mt_accept(int fd, struct sockaddr* addr, socklen_t* addrlen, int timeout);

/// The epoll events that occurred, or 0 on timeout or error.
int mt_wait_events(int fd, int events, int timeout);

// Request and reply. `size` is the buffer's size going in, and the reply's length on success. The results:
//    0 success            -3 receive failed or timed out   -6 the reply does not fit
//   -1 no socket          -4 connect failed or timed out   -7 the peer closed; `size` is the bytes so far
//   -2 send failed        -5 the checker rejected it      -10 bad argument     -11 out of memory

/// The message's length, which may exceed `len`; 0 if it needs more to tell; less than 0 if it is malformed.
typedef int (*MtFuncTcpMsgLen)(void* buf, int len);

enum MT_TCP_CONN_TYPE {
  MT_TCP_SHORT = 1,
  MT_TCP_LONG,
  MT_TCP_SHORT_SNDONLY,
  MT_TCP_LONG_SNDONLY,
  MT_TCP_BUTT
};

int mt_udpsendrcv(struct sockaddr_in* dst, void* pkg, int len, void* buf, int& size, int timeout);
int mt_tcpsendrcv(struct sockaddr_in* dst, void* pkg, int len, void* buf, int& size, int timeout,
                  MtFuncTcpMsgLen checker);

/// On success, `*buf` is the reply, which the caller must `free`.
int mt_tcpsendrcv_v2(struct sockaddr_in* dst, void* pkg, int len, void** buf, int& size, int timeout,
                     MtFuncTcpMsgLen checker);

/// The send-only types accept NULL for `buf`, `size` and `checker`.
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
