#ifndef MICRO_THREAD_CLASSIC_MT_INCL_H
#define MICRO_THREAD_CLASSIC_MT_INCL_H

// The whole classic interface. Programs written for it rely on both namespaces being open.

#include "mt_api.h"
#include "mt_msg.h"
#include "mt_version.h"

using namespace std;
using namespace NS_MICRO_THREAD;

#endif
