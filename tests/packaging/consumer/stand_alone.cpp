// A program, not a plug-in, that includes only syncincl.h. It uses something from each system header that
// comes with that.

#include "syncincl.h"

int main() {
  sigset_t signals;
  rlimit files;
  timeval time_of_day;
  DIR* root = opendir("/");
  const bool all_work = root != NULL && closedir(root) == 0 &&
                        sigemptyset(&signals) == 0 &&  // NOLINT(modernize-use-nullptr)
                        getrlimit(RLIMIT_NOFILE, &files) == 0 &&
                        gettimeofday(&time_of_day, NULL) == 0 &&  // NOLINT(modernize-use-nullptr)
                        time(&time_of_day.tv_sec) > 0 && pthread_self() != 0 && getpid() > 0;
  assert(sizeof(va_list) + sizeof(msqid_ds) + sizeof(msghdr) + offsetof(sockaddr_in, sin_port) >
         0);  // NOLINT(misc-static-assert)
  map<string, vector<uint8_t> > words;
  words["hello from syncincl.h"].resize(strlen(strerror(errno)));
  if (!all_work || !mt_init_frame()) return EXIT_FAILURE;
  mt_sleep(1);
  puts(words.begin()->first.c_str());
}
