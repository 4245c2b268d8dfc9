"""The scenario table. To add a scenario, add an entry here, and write programs/NAME.cpp or a
function that measures a server, as in served.py.
"""

import databases
import http2_served
import http_served
import rpc_programs
import served
import wake_ups
from model import GO, GO_TUNED, OURS, Scenario, Target

HOOKS = Scenario(
    "hooks", "clients' CPU a Redis command", "µs", width=256, iterations=400, server=databases.redis,
    contenders=(OURS, "threads"),
    targets=(Target(1, "threads", ahead=True),),
)
TCP_CALL = Scenario(
    "tcp_call", "caller's CPU a call", "µs", width=256, iterations=200,
    backend=("bench_echo_backend", "tcp"),
    contenders=(OURS, "classic", "plain_calls", "traced", "floor", GO),
    targets=(
        Target(1.05, "floor"),
        Target(1.8, GO, ahead=True),
        Target(1.05, "floor", subject="classic"),
        Target(1.8, GO, ahead=True, subject="classic"),
        Target(1.1, OURS, subject="traced"),
    ),
)
THREAD_CALL = Scenario(
    "thread_call", "round trip", "µs", width=1, iterations=30_000, cores=2,
    contenders=(OURS, "service"),
    targets=(),
)

SCENARIOS = (
    Scenario(
        "switch", "CPU a switch", "ns", width=2, iterations=4_000_000,
        contenders=(OURS, "micro_thread_fp", "classic", "boost_fiber"),
        targets=tuple(Target(3.5, "boost_fiber", ahead=True, subject=name) for name in (OURS, "classic")),
    ),
    Scenario(
        "fanout", "CPU a task", "ns", width=16, iterations=150_000,
        contenders=(OURS, "classic", "boost_fiber"),
        targets=tuple(Target(6, "boost_fiber", ahead=True, subject=name) for name in (OURS, "classic")),
    ),
    Scenario(
        "sleep", "CPU a wake-up", "ns", width=10_000, iterations=50,
        contenders=(OURS, "boost_fiber"),
        targets=(Target(2, "boost_fiber", ahead=True),),
    ),
    Scenario(
        "parked", "memory and page tables for each micro-thread", "KiB", width=1_000_000, iterations=1,
        contenders=(OURS,),
        targets=(Target(5),),
    ),
    TCP_CALL,
    Scenario(
        "udp_call", "caller's CPU a call", "µs", width=256, iterations=200,
        backend=("bench_echo_backend", "udp"),
        contenders=(OURS, "plain_calls", "floor", GO),
        targets=(Target(1.25, "floor"),),
    ),
    Scenario(
        "lone_call", "round trip", "µs", width=1, iterations=10_000,
        backend=("bench_echo_backend", "tcp"),
        contenders=(OURS, "epoll"),
        targets=(Target(1.1, "epoll"),),
    ),
    Scenario(
        "mailbox", "time a message", "ns", width=1, iterations=4_000_000, cores=2,
        contenders=(OURS, "batch", GO),
        targets=(Target(4, GO, ahead=True),),
    ),
    Scenario(
        "frames", "median frame time", "ms", width=2, iterations=75, cores=2,
        contenders=(OURS, "frugal", "dedicated"),
        targets=(Target(1.1, "dedicated"),),
    ),
    Scenario(
        "frames_p99", "p99 frame time", "ms", width=2, iterations=100, cores=2,
        contenders=(OURS, "frugal", "dedicated"),
        targets=(Target(1.1, "dedicated"),),
    ),
    THREAD_CALL,
    Scenario(
        "service_ring", "CPU a message", "ns", width=1000, iterations=1000,
        contenders=(OURS,),
        targets=(),
    ),
    Scenario(
        "process_call", "round trip", "µs", width=1, iterations=30_000, cores=2, baseline=THREAD_CALL,
        contenders=(OURS, THREAD_CALL.name),
        targets=(Target(4, THREAD_CALL.name),),
    ),
    Scenario(
        "idle_services", "memory and page tables for each service", "KiB", width=100_000, iterations=1,
        cores=2,
        contenders=(OURS,),
        targets=(Target(1),),
    ),
    Scenario(
        "multiplex", "caller's CPU a call", "µs", width=256, iterations=800,
        backend=("bench_echo_backend", "multiplexed"),
        contenders=(OURS, "ordered", "pooled"),
        targets=(Target(8, "pooled", ahead=True),),
    ),
    Scenario(
        "tail", "p99 of a fan-out", "ms", width=50, iterations=3000, cores=2,
        contenders=(OURS, "percentile", "unhedged"),
        targets=(Target(5, "unhedged", ahead=True),),
    ),
    Scenario(
        "tail_load", "requests that hedging adds", "%", width=50, iterations=1500, cores=2,
        contenders=(OURS, "percentile"),
        targets=(Target(5), Target(5, subject="percentile")),
    ),
    Scenario(
        "echo", "server's CPU a request", "µs", width=256, iterations=800, measure=served.echo,
        contenders=tuple(served.ECHO_SERVERS),
        targets=(Target(1.05, "floor"), Target(1.1, OURS, subject="traced")),
    ),
    Scenario(
        "http1", "server's CPU a request", "µs", width=256, iterations=200, also_runs=("http1_saturated",),
        measure=http_served.WORK["http1"].cpu_under_wrk,
        contenders=http_served.CONTENDERS,
        targets=(Target(1.25, "h2o", ahead=True),),
    ),
    Scenario(
        "http1_saturated", "server's CPU a request", "µs", width=256, iterations=400,
        measure=http_served.WORK["http1"].cpu_a_request,
        contenders=http_served.CONTENDERS,
        targets=(),
    ),
    Scenario(
        "http1_connect", "server's CPU a connection", "µs", width=256, iterations=40,
        measure=http_served.WORK["http1_connect"].cpu_under_wrk,
        contenders=http_served.CONTENDERS,
        targets=(Target(1, "nginx", ahead=True),),
    ),
    Scenario(
        "https", "server's CPU a request", "µs", width=256, iterations=400, also_runs=("https_handshake",),
        measure=http_served.WORK["https"].cpu_a_request,
        contenders=http_served.CONTENDERS,
        targets=tuple(Target(1, peer, ahead=True) for peer in http_served.PEERS),
    ),
    Scenario(
        "https_handshake", "full handshakes a second of the server's CPU", "1/s", width=64, iterations=40,
        measure=http_served.WORK["https_handshake"].requests_a_second,
        contenders=http_served.CONTENDERS,
        targets=tuple(Target(1, peer, at_least=True) for peer in http_served.PEERS),
    ),
    Scenario(
        "http_call", "caller's CPU a call", "µs", width=256, iterations=200,
        backend=("bench_echo_backend", "http"), baseline=TCP_CALL,
        contenders=(OURS, TCP_CALL.name, GO),
        targets=(Target(2, GO, ahead=True), Target(1.4, TCP_CALL.name)),
    ),
    Scenario(
        "http2", "server's CPU a request", "µs", width=256, iterations=800,
        measure=http2_served.WORK["http2"].cpu_a_request,
        contenders=(OURS, "floor", *http_served.PEERS, GO),
        targets=(Target(1.75, "h2o"),),
    ),
    Scenario(
        "grpc_server", "server's CPU a call", "µs", width=256, iterations=600,
        measure=http2_served.WORK["grpc_server"].cpu_a_request,
        contenders=rpc_programs.CONTENDERS,
        targets=(Target(3, GO, ahead=True), Target(5, "grpcpp", ahead=True), Target(1.4, "floor")),
    ),
    Scenario(
        "grpc_call", "caller's CPU a call", "µs", width=256, iterations=400,
        backend=rpc_programs.BACKEND, program=rpc_programs.client,
        contenders=rpc_programs.CONTENDERS,
        targets=(Target(4, GO, ahead=True), Target(8, "grpcpp", ahead=True)),
    ),
    Scenario(
        "grpc_stream", "caller's CPU a message and its echo", "µs", width=1, iterations=500_000,
        backend=rpc_programs.BACKEND, program=rpc_programs.client, also_runs=("grpc_stream_large",),
        contenders=rpc_programs.CONTENDERS,
        targets=tuple(Target(2, peer, ahead=True) for peer in (GO, "grpcpp")),
    ),
    Scenario(
        "grpc_stream_large", "caller's CPU a message and its echo", "µs", width=1, iterations=500,
        backend=rpc_programs.BACKEND, program=rpc_programs.client,
        contenders=rpc_programs.CONTENDERS,
        targets=tuple(Target(1, peer, ahead=True) for peer in (GO, "grpcpp")),
    ),
    Scenario(
        "gateway", "server's CPU a request", "µs", width=32, iterations=500,
        measure=http2_served.WORK["gateway"].cpu_a_request,
        contenders=(OURS, "floor", GO, GO_TUNED),
        targets=(Target(4, GO, ahead=True),),
    ),
    Scenario(
        "overload", "replies in time", "1/s", width=64, iterations=3, measure=served.overload,
        contenders=(*served.OVERLOADS, "peak"),
        targets=(
            Target(0.9, "peak", at_least=True),
            Target(0.8, "peak", at_least=True, subject="micro_thread_10x"),
        ),
    ),
    Scenario(
        "overload_waiting", "replies in time", "1/s", width=64, iterations=5, measure=served.overload_waiting,
        contenders=(*served.OVERLOADS, "capacity"),
        targets=(
            Target(0.9, "capacity", at_least=True),
            Target(0.8, "capacity", at_least=True, subject="micro_thread_10x"),
        ),
    ),
    Scenario(
        "workers", "replies of two workers", "1/s", width=8, iterations=1, cores=2, measure=served.workers,
        contenders=(OURS, "one_worker"),
        targets=(),
    ),
    Scenario(
        "wake_ups", "threads that a connection or a datagram wakes", "threads", width=16, iterations=100,
        cores=2, measure=wake_ups.threads_woken,
        contenders=(OURS, "datagram", "processes"),
        targets=tuple(Target(3, subject=name) for name in (OURS, "datagram", "processes")),
    ),
    Scenario(
        "idle_connections", "memory and page tables for each connection", "KiB", width=10_000, iterations=1,
        measure=served.idle_connections,
        contenders=(OURS,),
        targets=(Target(8),),
    ),
    HOOKS,
    Scenario(
        "redis_call", "caller's CPU a GET", "µs", width=256, iterations=2000, server=databases.redis,
        baseline=HOOKS, contenders=(OURS, HOOKS.name),
        targets=(Target(8, HOOKS.name, ahead=True),),
    ),
    Scenario(
        "postgres_call", "caller's CPU a query", "µs", width=16, iterations=5000, server=databases.postgres,
        measure=databases.postgres_call, contenders=(OURS, databases.PGBENCH),
        targets=(Target(1.15, databases.PGBENCH),),
    ),
    Scenario(
        "hooks_lock", "CPU a lock and an unlock of a free mutex", "ns", width=1, iterations=10_000_000,
        contenders=(OURS, "switched_off", "other_thread", "libc"),
        targets=tuple(
            Target(20, "libc", above=True, subject=name) for name in ("switched_off", "other_thread")
        ),
    ),
    Scenario(
        "hooks_through", "CPU a call that passes straight through", "ns", width=1, iterations=3_000_000,
        contenders=(OURS, "switched_off", "other_thread", "libc"),
        targets=tuple(
            Target(20, "libc", above=True, subject=name) for name in (OURS, "switched_off", "other_thread")
        ),
    ),
)
