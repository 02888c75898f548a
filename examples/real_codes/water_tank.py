"""A limit and its chance, with aimed runs: does a town's tank run low? Needs ``pip install wntr``."""

import tempfile

import pandas as pd
import wntr
from matplotlib.figure import Figure
from scipy import stats

import funcclust as fc

LAWS = {
    "demand": stats.norm(1, 0.06),
    "leak": stats.expon(scale=0.004),
    "roughness": stats.uniform(0.85, 0.25),
}
FLOOR = {"level": 3.0}


def simulate(demand: float, leak: float, roughness: float) -> pd.DataFrame:
    """Run three days of EPANET's example network 3, with a leak at one junction."""
    network = wntr.network.WaterNetworkModel("Net3")
    network.options.time.duration = 72 * 3600
    network.options.hydraulic.demand_multiplier = demand
    network.get_node("123").emitter_coefficient = leak
    for _, pipe in network.pipes():
        pipe.roughness *= roughness
    with tempfile.TemporaryDirectory() as scratch:
        level = wntr.sim.EpanetSimulator(network).run_sim(f"{scratch}/run").node["pressure"]["1"]
    level = level.loc[12 * 3600 :]  # The first hours only show how full the tank was at the start.
    return pd.DataFrame({"time [h]": level.index / 3600, "level [m]": level.to_numpy()})


shares = stats.qmc.LatinHypercube(len(LAWS), seed=0).random(30).T
inputs = pd.DataFrame({name: law.ppf(own) for (name, law), own in zip(LAWS.items(), shares, strict=True)})
runs, chances = [], {}
while True:
    runs += [simulate(**row) for row in inputs[list(LAWS)][len(runs) :].to_dict("records")]
    curves = fc.from_runs(runs)
    model = fc.Surrogate(random_state=0).fit(inputs, curves)
    chances[len(runs)] = chance = model.probability(below=FLOOR, laws=LAWS)
    print(f"{len(runs)} runs: {chance.estimate:.2%}, from {chance.low:.2%} to {chance.high:.2%}")
    if len(runs) >= 60:
        break
    inputs = pd.concat([inputs, model.suggest(5, LAWS, aim="limit", below=FLOOR)], ignore_index=True)

figure = Figure((10, 3.6), dpi=100, layout="constrained")
of_curves, of_chances = figure.subplots(1, 2)
for number, (kind, rows) in enumerate({"random": slice(30), "aimed": slice(30, None)}.items()):
    lines = of_curves.plot(curves["time"], curves["level"][rows].T, c=fc.plot.cluster_color(number), lw=0.6)
    lines[0].set_label(kind)
of_curves.axhline(FLOOR["level"], color="black", linestyle="--")
of_curves.set(xlabel="time (h)", ylabel="level (m)")
of_curves.legend(loc="upper right", ncols=2)
low, estimate, high = (
    [100 * getattr(each, name) for each in chances.values()] for name in ("low", "estimate", "high")
)
of_chances.fill_between(list(chances), low, high, alpha=0.25)
of_chances.plot(list(chances), estimate, "o-")
of_chances.set(xlabel="runs", ylabel="chance (%)")
figure.savefig("water_tank.png")
