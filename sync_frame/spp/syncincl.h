#ifndef SYNC_FRAME_SPP_SYNCINCL_H
#define SYNC_FRAME_SPP_SYNCINCL_H

// All that a plug-in with blocking handlers needs.

#include "SyncFrame.h"
#include "SyncMsg.h"
#include "mt_incl.h"
#include "sppincl.h"

using namespace SPP_SYNCFRAME;

#endif
