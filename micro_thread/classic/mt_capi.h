#ifndef MICRO_THREAD_CLASSIC_MT_CAPI_H
#define MICRO_THREAD_CLASSIC_MT_CAPI_H

/* The classic interface for C. Unless it says otherwise, each call is its `mt_` twin in mt_api.h. */

#include <netinet/in.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** `mt_init_frame` for C. Returns 0, or -1 and sets errno. */
int mtc_init_frame(void);
/** `mt_start_thread` for C. Returns 0, or -1 and sets errno. */
int mtc_start_thread(void* entry, void* args);

/** `mt_set_stack_size` for C. */
void mtc_set_stack_size(unsigned int bytes);
/** `mt_sleep` for C. */
void mtc_sleep(int ms);
/** `mt_time_ms` for C. */
unsigned long long mtc_time_ms(void);

/** `mt_set_msg_private` for C. */
void mtc_set_private(void* data);
/** `mt_get_msg_private` for C. */
void* mtc_get_private(void);

/** `mt_read` for C. */
ssize_t mtc_read(int fd, void* buf, size_t nbyte, int timeout);
/** `mt_recv` for C. */
ssize_t mtc_recv(int fd, void* buf, int len, int flags, int timeout);
/** `mt_recvfrom` for C. */
int mtc_recvfrom(int fd, void* buf, int len, int flags, struct sockaddr* from, socklen_t* fromlen,
                 int timeout);
/** `mt_write` for C. */
ssize_t mtc_write(int fd, const void* buf, size_t nbyte, int timeout);
/** `mt_send` for C. */
ssize_t mtc_send(int fd, const void* buf, size_t nbyte, int flags, int timeout);
/** `mt_sendto` for C. */
int mtc_sendto(int fd, const void* buf, int len, int flags, const struct sockaddr* to, int tolen,
               int timeout);
/** `mt_connect` for C. */
int mtc_connect(int fd, const struct sockaddr* addr, int addrlen, int timeout);
/** `mt_accept` for C. */
int mtc_accept(int fd, struct sockaddr* addr, socklen_t* addrlen, int timeout);
/** `mt_wait_events` for C. */
int mtc_wait_events(int fd, int events, int timeout);

/** `mt_get_keep_conn` for C. */
void* mtc_get_keep_conn(struct sockaddr_in* dst, int* sock);
/** `mt_free_keep_conn` for C. */
void mtc_free_keep_conn(void* conn, int force);

#ifdef __cplusplus
}
#endif

#endif
