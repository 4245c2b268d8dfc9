#include <micro_thread/classic/mt_api.h>
#include <micro_thread/classic/mt_capi.h>

using namespace NS_MICRO_THREAD;

int mtc_init_frame() { return mt_init_frame() ? 0 : -1; }
int mtc_start_thread(void* entry, void* args) { return mt_start_thread(entry, args) != nullptr ? 0 : -1; }
void mtc_set_stack_size(unsigned int bytes) { mt_set_stack_size(bytes); }
void mtc_sleep(int ms) { mt_sleep(ms); }
unsigned long long mtc_time_ms() { return mt_time_ms(); }
void mtc_set_private(void* data) { mt_set_msg_private(data); }
void* mtc_get_private() { return mt_get_msg_private(); }

ssize_t mtc_read(int fd, void* buf, size_t nbyte, int timeout) { return mt_read(fd, buf, nbyte, timeout); }

ssize_t mtc_recv(int fd, void* buf, int len, int flags, int timeout) {
  return mt_recv(fd, buf, len, flags, timeout);
}

int mtc_recvfrom(int fd, void* buf, int len, int flags, sockaddr* from, socklen_t* fromlen, int timeout) {
  return mt_recvfrom(fd, buf, len, flags, from, fromlen, timeout);
}

ssize_t mtc_write(int fd, const void* buf, size_t nbyte, int timeout) {
  return mt_write(fd, buf, nbyte, timeout);
}

ssize_t mtc_send(int fd, const void* buf, size_t nbyte, int flags, int timeout) {
  return mt_send(fd, buf, nbyte, flags, timeout);
}

int mtc_sendto(int fd, const void* buf, int len, int flags, const sockaddr* to, int tolen, int timeout) {
  return mt_sendto(fd, buf, len, flags, to, tolen, timeout);
}

int mtc_connect(int fd, const sockaddr* addr, int addrlen, int timeout) {
  return mt_connect(fd, addr, addrlen, timeout);
}

int mtc_accept(int fd, sockaddr* addr, socklen_t* addrlen, int timeout) {
  return mt_accept(fd, addr, addrlen, timeout);
}

int mtc_wait_events(int fd, int events, int timeout) { return mt_wait_events(fd, events, timeout); }
void* mtc_get_keep_conn(sockaddr_in* dst, int* sock) { return mt_get_keep_conn(dst, sock); }
void mtc_free_keep_conn(void* conn, int force) { mt_free_keep_conn(conn, force != 0); }
