#pragma once

// The whole C++ interface.

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/deadline.h>
#include <micro_thread/base/error.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/base/log.h>
#include <micro_thread/base/result.h>
#include <micro_thread/client/pool.h>
#include <micro_thread/client/tcp.h>
#include <micro_thread/client/udp.h>
#include <micro_thread/net/datagram_socket.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/frame_reader.h>
#include <micro_thread/net/framing.h>
#include <micro_thread/net/io_stats.h>
#include <micro_thread/net/listener.h>
#include <micro_thread/net/resolve.h>
#include <micro_thread/net/socket_handle.h>
#include <micro_thread/net/stream.h>
#include <micro_thread/net/wait_fd.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/run.h>
#include <micro_thread/sched/spawn_options.h>
#include <micro_thread/sched/task.h>
#include <micro_thread/sched/timer.h>
#include <micro_thread/sync/condition_variable.h>
#include <micro_thread/sync/event.h>
#include <micro_thread/sync/exec_all_task.h>
#include <micro_thread/sync/local.h>
#include <micro_thread/sync/mutex.h>
#include <micro_thread/sync/offload.h>
#include <micro_thread/sync/semaphore.h>
#include <micro_thread/sync/task_group.h>
