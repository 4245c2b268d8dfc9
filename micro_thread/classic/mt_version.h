#ifndef MICRO_THREAD_CLASSIC_MT_VERSION_H
#define MICRO_THREAD_CLASSIC_MT_VERSION_H

/** The version of the classic interface that these headers stand in for. */
#define IMT_VERSION "0.2.2"

#endif
