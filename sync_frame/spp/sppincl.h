#ifndef SYNC_FRAME_SPP_SPPINCL_H
#define SYNC_FRAME_SPP_SPPINCL_H

// What an SPP plug-in is given, in C++98. mt-host runs one; the manual's migration page lists its entries.

// Plug-ins rely on getting these with it.
#include <arpa/inet.h>
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

#include <map>
#include <string>
#include <vector>

#ifndef likely
/// Tells the compiler that `x` is usually true.
#define likely(x) __builtin_expect(!!(x), 1)
#endif
#ifndef unlikely
/// Tells the compiler that `x` is usually false.
#define unlikely(x) __builtin_expect(!!(x), 0)
#endif

/// For what spp_handle_route returns.
#define GROUPID(x) ((x) | (1 << 31))

/// A TCP connection.
#define SOCK_TYPE_TCP 1
/// A UDP datagram.
#define SOCK_TYPE_UDP 2
/// A Unix socket.
#define SOCK_TYPE_UNIX 4

namespace tbase {

namespace tlog {

/// The levels of CTLog.
enum {
  LOG_TRACE = 0,  ///< The server's `debug`.
  LOG_DEBUG,      ///< `debug`
  LOG_INFO,       ///< `info`
  LOG_ERROR,      ///< `error`
  LOG_FATAL       ///< The server's `error`.
};

/// Writes to the server's log, which has the time and the worker on every line.
class CTLog {
 public:
  /// Writes a line from a `printf` format.
  void LOG_P(int level, const char* format, ...);
  /// The same as LOG_P.
  void LOG_P_PID(int level, const char* format, ...);
  /// The same as LOG_P.
  void LOG_P_FILE(int level, const char* format, ...);
  /// The same as LOG_P.
  void LOG_P_ALL(int level, const char* format, ...);
};

/// The same as `CTLog::LOG_P`.
void SF_LOG(int level, const char* format, ...);

}  // namespace tlog

namespace tcommu {

/// The bytes of a request or a reply.
struct blob_type {
  int len;        ///< How many there are.
  char* data;     ///< The first.
  void* owner;    ///< A CTCommu.
  void* extdata;  ///< A TConnExtInfo.
};

/// Addresses are in network order, and ports in host order. Only IPv4 has them; others give 0.
struct TConnExtInfo {
  int fd_;                     ///< To tell connections apart, not to use. -1 for a datagram.
  int type_;                   ///< SOCK_TYPE_TCP, SOCK_TYPE_UDP or SOCK_TYPE_UNIX.
  unsigned localip_;           ///< The server's address.
  unsigned short localport_;   ///< The server's port.
  unsigned remoteip_;          ///< The client's address.
  unsigned short remoteport_;  ///< The client's port.
  time_t recvtime_;            ///< With tv_usec, the Unix time of the request's arrival.
  suseconds_t tv_usec;         ///< The microseconds of `recvtime_`.
};

/// The way back to a client.
class CTCommu {
 public:
  virtual ~CTCommu() {}

  /// Queues a blob_type's bytes: any number of times on a connection, and once for a datagram. A length of 0
  /// closes the flow once the earlier ones have left. It waits while the client is too far behind in reading.
  /// 0, or less if the flow is gone. Call it on the worker's own thread, and not from spp_handle_input.
  virtual int sendto(unsigned flow, void* blob, void* unused) = 0;
};

}  // namespace tcommu
}  // namespace tbase

namespace spp {
namespace comm {

/// The roles that `CServerBase::servertype` gives.
enum {
  SERVER_TYPE_PROXY = 1,  ///< It cuts requests.
  SERVER_TYPE_WORKER = 2  ///< It handles them.
};

/// The `base` argument of a plug-in's entries.
class CServerBase {
 public:
  explicit CServerBase(int type = SERVER_TYPE_WORKER, const char* name = "") : type_(type), name_(name) {}

  /// The role that the entry is called in.
  int servertype() const { return type_; }
  /// The service's name.
  const char* servicename() const { return name_.c_str(); }

  /// The server's log.
  tbase::tlog::CTLog log_;

 private:
  int type_;
  std::string name_;
};

}  // namespace comm
}  // namespace spp

using namespace std;
using namespace tbase::tlog;
using namespace tbase::tcommu;
using namespace spp::comm;

#endif
