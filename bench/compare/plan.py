"""Which workloads are compared, and the target of each."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    operation: str
    target: float | None = None  # the best peer's time over Rondo's
    peers: tuple[str, ...] = ("asio", "libuv", "node")  # that count towards the best
    workload: str = ""  # what Rondo runs, if not `name`
    by_cpu: bool = False  # compare CPU time, not wall time

    @property
    def rondo_workload(self):
        return self.workload or self.name


LIBUV = ("libuv",)

HEADLINE = [
    Row("tick", "a tick queues the next", 2),
    Row("microtask", "a microtask queues the next", 5),
    Row("then", "a link in a chain of 1,000", 2),
    Row("await", "call a coroutine and await it", 2),
    Row("await_two", "the same, two coroutines taking turns", 2),
    Row("turn", "an immediate sets the next, a socket listening", 5),
    Row("timer_cancel", "start and cancel, 1M pending", 3),
    Row("timer_fire", "start and fire, 1M pending", 3),
    Row("pingpong", "round trip to another loop", 2),
    Row("pingpong_busy", "the same, against Asio burning both cores", 1, workload="pingpong"),
    Row("offload", "tiny job to one worker and back, 256 in flight", 2),
    Row("stream", "one-way message", 2),
    Row("fanin", "the same, from four senders", 2),
    Row("spawn", "start a thread with a loop, let it end", 1 / 1.25, LIBUV),
]

WIDE = [
    Row("tick_large", "tick with 256 bytes of captures"),
    Row("tick_move_only", "tick with a unique_ptr"),
    Row("tick_backlog", "tick, 1M queued"),
    Row("immediate_backlog", "immediate, 1M queued"),
    Row("all", "one of 100,000 promises in all()"),
    Row("race", "one of 100,000 promises in race()"),
    Row("reject", "a rejection that a handler catches"),
    Row("throw", "a throw that an await catches"),
    Row("timer_distinct", "start and cancel, 1M different durations"),
    Row("timer_refresh", "refresh one of 10,000 timers"),
    Row("sleep_1ms", "sleep_for(1ms) on an idle loop", 1 / 1.05, ("asio",)),
    Row("sleep_50us", "sleep_until, 50 µs ahead", 1 / 1.05, ("asio",)),
    Row("pingpong_await", "round trip with receive()"),
    Row("stream_closures", "a closure posted from a plain thread"),
    Row("call", "LoopHandle::call, 256 in flight"),
    Row("offload_serial", "tiny job on two or more workers, 1 in flight"),
    Row("offload_default_pool", "the same, 256 in flight"),
    Row("offload_mixed", "the same, 1 job in 100 taking 100 µs"),
    Row("map", "an element of Pool::map"),
    Row("pingpong_16_loops", "round trip, 16 loops", 1, LIBUV),
    Row("fanin_16_loops", "one-way message, 16 loops", 1, LIBUV),
    Row("offload_16_loops", "tiny job, 16 loops", 1, LIBUV),
    Row("pingpong_1_core", "round trip, 2 loops on 1 core", 1, LIBUV),
    Row("stream_1_core", "one-way message, 2 loops on 1 core", 1, LIBUV),
    Row("offload_1_core", "tiny job, 2 loops on 1 core", 1, LIBUV),
    Row("trickle", "CPU for one message a millisecond", 1 / 1.2, LIBUV, by_cpu=True),
    Row("idle", "CPU for an idle millisecond", by_cpu=True),
    *(Row(f"{name}_in_context", f"{name}, inside a Context's run()")
      for name in ("tick", "microtask", "then", "await_two", "turn", "offload")),
]

TBB = ("tbb",)

COMPUTATION = [
    Row("map_cheap", "a square root, in a map of 100,000", 0.9, TBB),
    Row("map_skewed", "the same, one run in 16 costing 1,000 times more", 0.95, TBB),
    Row("reduce", "a square root, in a sum of 100,000", 0.9, TBB),
    Row("fork_join", "a leaf, with a job for each half", 1, TBB),
]

SUITES = {"headline": HEADLINE, "wide": WIDE, "computation": COMPUTATION}
