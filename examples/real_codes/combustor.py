"""Regimes and their causes: does a flame survive a dip in its fuel? Needs ``pip install cantera``."""

import cantera as ct
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import qmc

import funcclust as fc

RANGES = {
    "dip": (0.25, 0.65),
    "duration": (5, 15),
    "residence": (1.5, 3),
    "inlet": (500, 650),
    "onset": (8, 16),
}
MILLISECONDS = np.linspace(0, 60, 150)
GAS = ct.Solution("gri30.yaml", transport_model=None)


def simulate(dip: float, duration: float, residence: float, inlet: float, onset: float) -> pd.DataFrame:
    """Burn methane in a stirred reactor, while air replaces a share `dip` of the mixture for a time."""

    def supply(fuel_ratio: float) -> ct.Reservoir:
        GAS.TP = inlet, ct.one_atm
        GAS.set_equivalence_ratio(fuel_ratio, "CH4", "O2:1,N2:3.76")
        return ct.Reservoir(GAS, clone=True)

    def air_share(seconds: float) -> float:
        return dip * np.exp(-(((1e3 * seconds - onset - duration) / (duration / 2)) ** 4))

    air, mixture = supply(0), supply(0.65)
    GAS.equilibrate("HP")
    burner = ct.IdealGasConstPressureReactor(GAS, clone=True)
    flow = 1e3 * burner.mass / residence
    ct.MassFlowController(mixture, burner, mdot=lambda t: flow * (1 - air_share(t)))
    ct.MassFlowController(air, burner, mdot=lambda t: flow * air_share(t))
    ct.MassFlowController(burner, air, mdot=flow)
    network, rows = ct.ReactorNet([burner]), []
    network.rtol, network.atol, network.max_time_step = 1e-5, 1e-11, 1e-3
    for time in MILLISECONDS:
        network.advance(time / 1e3)
        rows.append({"time [ms]": time, "T [K]": burner.T, "CO": burner.phase["CO"].X[0]})
    return pd.DataFrame(rows)


design = qmc.scale(qmc.LatinHypercube(len(RANGES), seed=0).random(100), *np.transpose([*RANGES.values()]))
inputs = pd.DataFrame(design, columns=list(RANGES))
curves = fc.from_runs([simulate(**row) for row in inputs.to_dict("records")])

model = fc.CurveClustering(random_state=0).fit(curves)
print(model.regimes_.to_string())
print(*model.explain(inputs).sentences(), sep="\n")

figure = Figure((10, 3.6), dpi=100, layout="constrained")
of_curves, of_inputs = figure.subplots(1, 2)
fc.plot.clusters(model, "T", ax=of_curves)
of_inputs.scatter(inputs["dip"], inputs["inlet"], c=[*map(fc.plot.cluster_color, model.labels_)])
of_inputs.set(xlabel="dip", ylabel="inlet temperature (K)")
figure.savefig("combustor.png")
