"""Studies of the diffusion model, without a study file."""

import subprocess

import numpy as np
from cmdstanpy import write_stan_json

from tests.support import EZDM, ROOT
from valcard.models.ezdm import model
from valcard.study.schema import Point, Settings

REFERENCE = ROOT / "tests" / "reference" / "ezdm"
FACTORS = {
    "load": {"levels": ["high", "low"]},
    "group": {"levels": ["young", "old"], "between": "subject"},
}


def point(population=(), sd=(), **design):
    truth = {
        "population": EZDM["truth"]["population"] | dict(population),
        "subject": {"sd": EZDM["truth"]["subject"]["sd"] | dict(sd)},
    }
    return Point.read({"design": EZDM["design"] | design, "truth": truth})


def analysis(design, options=None, **settings):
    study = Settings.read({"model": "ezdm", "analyses": {"only": options}, **settings})
    return model.analyses(study, design)["only"]


def simulate_and_fit(chosen, options=None, seed=1, **settings):
    rng = np.random.default_rng(seed)
    simulated = model.simulator(chosen)(rng)
    fitter = model.fitter(chosen.design, analysis(chosen.design, options, **settings))
    return simulated, fitter(simulated.data, rng)


def column(rows, name):
    """By (level, term, unit)."""
    keys = [(label.level, label.term, label.unit) for label in rows.labels]
    return dict(zip(keys, rows.columns[name], strict=True))


def log_density(executable, data, points, folder):
    """CmdStan's log density, then its gradient, with a row per unconstrained point."""

    write_stan_json(folder / "data.json", data)
    write_stan_json(folder / "at.json", {"params_r": points})
    arguments = "log_prob unconstrained_params=at.json data file=data.json output sig_figs=17"
    subprocess.run([executable, *arguments.split()], cwd=folder, check=True, capture_output=True)
    lines = (folder / "output.csv").read_text().splitlines()
    return np.loadtxt([line for line in lines if line[0] != "#"][1:], delimiter=",", ndmin=2)
