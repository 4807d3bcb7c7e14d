"""Run by the Python that has sklvq: fits its GMLVQ, and prints what `gmlvq.py` compares."""

import json
import sys
import time

import numpy as np
from sklvq import GMLVQ

data = np.load(sys.argv[1])
X, y, results = data["X"], data["y"], {}
solvers = {"steepest-gradient-descent": {"max_runs": 10, "step_size": np.array([0.1, 0.01])}}
solvers["lbfgs"] = {"options": {"maxiter": 50}}
for solver, settings in solvers.items():
    model = GMLVQ(
        activation_type="sigmoid",
        activation_params={"beta": float(data["steepness"])},
        solver_type=solver,
        solver_params=settings,
        prototype_n_per_class=int(data["per_class"]),
        random_state=0,
    )
    began = time.perf_counter()
    model.fit(X, y)
    results[solver] = {
        "seconds": time.perf_counter() - began,
        "accuracy": model.score(data["test_X"], data["test_y"]),
        "relevances": np.diag(model.lambda_).tolist(),
    }
# Its own distance and decision rule, applied to Phonotope's prototypes and matrix.
model.set_prototypes(data["prototypes"].astype(float))
model.set_omega(data["omega"].astype(float))
print(json.dumps({"solvers": results, "answers": model.predict(data["test_X"]).tolist()}))
