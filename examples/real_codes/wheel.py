"""How many runs are enough: what becomes of a wheel that jumps a pit? Needs ``pip install pymunk``."""

import numpy as np
import pandas as pd
import pymunk
from matplotlib.figure import Figure

import funcclust as fc

RNG = np.random.default_rng(0)


def simulate() -> pd.DataFrame:
    """Roll a wheel up a ramp at a random speed. The run stops if the wheel falls into the pit."""
    speed, lip, pit = RNG.normal(5.2, 0.7), RNG.uniform(0.8, 1.1), RNG.uniform(1.8, 2.4)
    space, body = pymunk.Space(), pymunk.Body()
    space.gravity, body.position, body.velocity = (0, -9.81), (-2, 0.2), (speed, 0)
    wheel, ground = pymunk.Circle(body, 0.2), space.static_body
    wheel.mass, body.angular_velocity = 5, -speed / 0.2
    track = [
        pymunk.Segment(ground, (-99, 0), (0, 0), 0),
        pymunk.Segment(ground, (0, 0), (3, lip), 0),
        pymunk.Poly(ground, [(3 + pit, 0), (99, 0), (99, -9), (3 + pit, -9)]),
    ]
    for shape in wheel, *track:
        shape.friction, shape.elasticity = 0.9, 0.4
    space.add(body, wheel, *track)
    rows = []
    while len(rows) < 200 and body.position.y > -2:
        rows.append({"time [s]": len(rows) / 40, "x [m]": body.position.x, "y [m]": body.position.y})
        for _ in range(10):
            space.step(1 / 400)
    return pd.DataFrame(rows)


print(fc.bounds.runs_to_see(0.01, 0.95), "runs show a regime that 1% of runs have")
print(fc.bounds.runs_for_share(0.5, 0.03, 0.95), "runs give any share within 3 percentage points")

figure = Figure((10, 3.6), dpi=100, layout="constrained")
of_curves, of_shares = figure.subplots(1, 2)
runs = []
for n_runs in (30, 100, 300, 1100):
    runs += [simulate() for _ in range(n_runs - len(runs))]
    model = fc.CurveClustering(random_state=0).fit(fc.from_runs(runs))
    shares = model.to_xarray()
    share, low, high = (100 * shares[name].values for name in ("share", "share_low", "share_high"))
    print(f"{n_runs} runs:", ", ".join(map("{:.0f}% ({:.0f} to {:.0f})".format, share, low, high)))
    colors = [*map(fc.plot.cluster_color, range(len(share)))]
    places = n_runs * 1.08 ** np.arange(len(share))
    of_shares.vlines(places, low, high, colors)
    of_shares.scatter(places, share, c=colors)
print(model.regimes_.to_string())

fc.plot.clusters(model, "x", ax=of_curves)
of_shares.set(xscale="log", xlabel="runs", ylabel="share (%), with its 95% interval")
figure.savefig("wheel.png")
