/* Every call of the C interface, and a hooked read. */

#include <arpa/inet.h>
#include <errno.h>
#include <mt_capi.h>
#include <mt_sys_hook.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : (void)(fprintf(stderr, "not so: %s\n", #holds), exit(1)))

static int bound_socket(int type, struct sockaddr_in* address) {
  socklen_t size = sizeof *address;
  int fd = socket(AF_INET, type, 0);
  address->sin_family = AF_INET;
  address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address->sin_port = 0;
  CHECK(bind(fd, (struct sockaddr*)address, size) == 0 &&
        getsockname(fd, (struct sockaddr*)address, &size) == 0);
  return fd;
}

static void echo(void* listener) {
  char byte = 0;
  int fd = mtc_accept(*(int*)listener, NULL, NULL, -1);
  CHECK(mtc_get_private() == NULL);
  while (mtc_read(fd, &byte, 1, -1) == 1) {
    mtc_sleep(1);
    CHECK(mtc_write(fd, &byte, 1, -1) == 1);
  }
}

int main(void) {
  struct sockaddr_in address;
  char byte = 0;
  int fd = -1;
  int listener = bound_socket(SOCK_STREAM, &address);
  void* kept = NULL;
  CHECK(listen(listener, 2) == 0 && mtc_start_thread((void*)echo, &listener) == -1);
  mtc_set_stack_size(256 * 1024);
  CHECK(mt_set_hook_flag() == 0 && mt_hook_active() && mtc_init_frame() == 0 && mtc_time_ms() != 0);
  mtc_set_private(&byte);
  CHECK(mtc_start_thread((void*)echo, &listener) == 0 && mtc_start_thread((void*)echo, &listener) == 0);

  kept = mtc_get_keep_conn(&address, &fd);
  CHECK(kept != NULL && mtc_connect(fd, (struct sockaddr*)&address, sizeof address, -1) == 0);
  CHECK(mtc_recv(fd, &byte, 1, 0, 1) == -2 && errno == ETIME);
  CHECK(mtc_send(fd, "a", 1, 0, -1) == 1 && mtc_wait_events(fd, EPOLLIN, -1) == EPOLLIN);
  CHECK(mtc_recv(fd, &byte, 1, 0, -1) == 1 && byte == 'a' && mtc_get_private() == &byte);
  mtc_free_keep_conn(kept, 1);

  fd = socket(AF_INET, SOCK_STREAM, 0);
  alarm(60); /* Without the hooks, this read would block for ever. */
  CHECK(connect(fd, (struct sockaddr*)&address, sizeof address) == 0);
  CHECK(write(fd, "b", 1) == 1 && read(fd, &byte, 1) == 1 && byte == 'b');

  fd = bound_socket(SOCK_DGRAM, &address);
  CHECK(mtc_sendto(fd, "c", 1, 0, (struct sockaddr*)&address, sizeof address, -1) == 1);
  CHECK(mtc_recvfrom(fd, &byte, 1, 0, NULL, NULL, -1) == 1 && byte == 'c');
  puts("hello from C");
  return 0;
}
