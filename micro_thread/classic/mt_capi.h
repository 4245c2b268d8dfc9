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

/* These two give 0, or -1 and errno. */
int mtc_init_frame(void);
int mtc_start_thread(void* entry, void* args);

void mtc_set_stack_size(unsigned int bytes);
void mtc_sleep(int ms);
unsigned long long mtc_time_ms(void);

/* The slot of mt_set_msg_private. */
void mtc_set_private(void* data);
void* mtc_get_private(void);

ssize_t mtc_read(int fd, void* buf, size_t nbyte, int timeout);
ssize_t mtc_recv(int fd, void* buf, int len, int flags, int timeout);
int mtc_recvfrom(int fd, void* buf, int len, int flags, struct sockaddr* from, socklen_t* fromlen,
                 int timeout);
ssize_t mtc_write(int fd, const void* buf, size_t nbyte, int timeout);
ssize_t mtc_send(int fd, const void* buf, size_t nbyte, int flags, int timeout);
int mtc_sendto(int fd, const void* buf, int len, int flags, const struct sockaddr* to, int tolen,
               int timeout);
int mtc_connect(int fd, const struct sockaddr* addr, int addrlen, int timeout);
int mtc_accept(int fd, struct sockaddr* addr, socklen_t* addrlen, int timeout);
int mtc_wait_events(int fd, int events, int timeout);

void* mtc_get_keep_conn(struct sockaddr_in* dst, int* sock);
void mtc_free_keep_conn(void* conn, int force);

#ifdef __cplusplus
}
#endif

#endif
