#ifndef MICRO_THREAD_CLASSIC_MT_SYS_HOOK_H
#define MICRO_THREAD_CLASSIC_MT_SYS_HOOK_H

/* The switch for the libc hooks, in C or C++98. It needs the library mt-hook. */

#ifdef __cplusplus
extern "C" {
#endif

/** Makes libc's blocking calls park, in every micro-thread of the calling thread's scheduler, which need not
   have started yet. 0, or -1 if those calls do not reach the hooks; the reason is then logged. */
int mt_set_hook_flag(void);
/** Switches the hooks off again. */
void mt_unset_hook_flag(void);
/** Non-zero if the calling micro-thread's calls are hooked. */
int mt_hook_active(void);

#ifdef __cplusplus
}
#endif

#endif
