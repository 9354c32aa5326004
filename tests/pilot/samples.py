"""A small pilot of known content, and ways to read it."""

import numpy as np
import pandas as pd

from valcard.pilot.api import read_data


def trials():
    """Ids that look like numbers, a level with an accent, and RTs in ms on both sides of 1,000."""
    rng = np.random.default_rng(5)
    rows = [(s, c) for s in ("007", "7", "12") for c in ("fröhlich", "neutral") for _ in range(8)]
    frame = pd.DataFrame(rows, columns=["subject", "condition"])
    correct = (rng.random(48) < 0.7) | (frame["subject"] == "12")
    return frame.assign(rt=(500 + rng.gamma(2, 200, 48)).round(2), correct=correct.astype(int))


def summaries_by_hand(frame):
    return {
        key: (len(rows), sum(rows.correct), np.mean(rows.rt / 1000), np.var(rows.rt / 1000, ddof=1))
        for key, rows in frame.groupby(["subject", "condition"])
    }


def summarise(data, notes=None, **options):
    report = [] if notes is None else notes
    return read_data(data, model="ezdm", report=report.append, **options)


def assert_summarises(data, frame, **options):
    found = {tuple(row[:2]): row[2:] for row in summarise(data, **options).itertuples(index=False)}
    expected = summaries_by_hand(frame)
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        np.testing.assert_allclose(found[key], values, rtol=1e-9)
