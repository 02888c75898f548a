"""SimPy 4.1.2 (MIT): a server pauses for a moment, and its clients retry the requests that time out. The
server still works through abandoned requests. Time in s.

TRUTH, model-labelled: "retry storm" if the queue is more than half full at the end (a metastable failure
that outlasts its trigger), else "recovers".
"""

import numpy as np
import simpy

from .common import campaign

INPUTS = {"load [1/s]": (9, 13), "pause [s]": (0.3, 2.7), "timeout [s]": (1.8, 3), "onset [s]": (15, 30)}
GRID = np.arange(120.0)


def run(rng, load, pause, timeout, onset):
    env, rows, counts = simpy.Environment(), [], np.zeros(3)
    queue = simpy.Store(env)

    def client():
        for _ in range(3):
            reply = env.event()
            counts[0] += 1
            if len(queue.items) < 150:
                queue.put(reply)
            if reply in (yield reply | env.timeout(timeout)):
                counts[1] += 1
                return
            counts[2] += 1

    def arrivals():
        while True:
            yield env.timeout(rng.exponential(1 / load))
            env.process(client())

    def server():
        while True:
            reply = yield queue.get()
            yield env.timeout(
                rng.exponential(0.05) + (onset + pause - env.now) * (0 < env.now - onset < pause)
            )
            reply.succeed()

    env.process(arrivals())
    env.process(server())
    for t in GRID:
        env.run(t + 1)
        rows.append([len(queue.items), *counts])
        counts[:] = 0
    return rows, "retry storm" if len(queue.items) > 75 else "recovers"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["queue [-]", "requests [1/s]", "replies [1/s]", "timeouts [1/s]"], runs=130)
