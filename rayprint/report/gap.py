"""The report of a gap study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rayprint.datasets.holding_out import point_numbers
from rayprint.files import PathLike
from rayprint.localization.benchmark.task import Task
from rayprint.report import ranking
from rayprint.report.gap_figures import agreement_figure, curves_figure, distribution, residual_figure
from rayprint.report.page import Column, Picture, Section, Table, write_page
from rayprint.report.score_figures import interval_figure, line_styles, short
from rayprint.scenes.plan import StoreyPlan
from rayprint.scenes.schema import Scene
from rayprint.studies.gap import cost, noise, twin
from rayprint.studies.gap.signal import CALIBRATED, TRACED, WITH_OFFSETS
from rayprint.studies.gap.study import Gap

_MOST_PLANS, _WHOLE_PLAN_M = 6, 40
_SCORES = (("bias_db", "bias (dB)", "+.1f"), ("rmse_db", "RMSE (dB)", ".1f"), ("correlation", "correlation", ".2f"))
_TRAINING = Column("training", "Training data")
_FAILURES = (Column("method", "Method"), _TRAINING, Column("failure", "Cause"))
_NOISE_AXES = {
    noise.SPREAD: ("Spread at a point", "level on the map (dBm)", "standard deviation (dB)", 1),
    noise.HEARD: ("Readings heard", "level on the map (dBm)", "share heard (%)", 100),
    noise.CORRELATION: ("Correlation along a walk or stay", "scans apart", "correlation of reading − map", 1),
}
_STYLES = line_styles(["calibrated", "simulated", "real", "mixed"], ["measured"])
_STYLES["measured"].update(color="black", linestyle="solid", linewidth=1.5)


def write_gap_report(path: PathLike, task: Task, gap: Gap) -> None:
    assert task.scene
    sections = [
        Section("Failures", tables=[Table.of(gap.results.dropna(subset="failure"), _FAILURES)]),
        _signal(gap),
        _transmitters(gap),
        Section(
            "Residuals on the plan",
            f"Up to {_MOST_PLANS} transmitters, those that the ray tracing fits worst, before and after calibration. "
            "Red is stronger than the model.",
            pictures=list(_residual_maps(task.scene, gap.links)),
        ),
        _noise(gap.noise),
        _task(gap.results),
        _cost(gap.cost),
        *([] if gap.sensitivity is None else [_sensitivity(gap.sensitivity)]),
    ]
    facts = {
        name: f"{len(scans):,} scans at {point_numbers(scans).max() + 1:,} points"
        for name, scans in (("Training", task.train), ("Test", task.truth))
    }
    facts["Split"] = task.split_note
    if gap.sensitivity is not None:
        facts["Split"] = "Nothing here was measured: the real and measured scans are drawn from a perturbed twin"
    facts["Calibration"] = " ".join(gap.calibration.summary())
    other = "a survey" if gap.sensitivity is None else "a perturbed twin"
    write_page(path, f"{task.scene.name}: simulation against {other}", _verdict(gap), facts, sections)


def _labels(results: pd.DataFrame) -> pd.Series:
    return results["method"] + ", " + results["training"]


def _verdict(gap: Gap) -> str:
    rmse_db = gap.rmse_db
    empirical = rmse_db.drop([CALIBRATED, TRACED, WITH_OFFSETS])
    best = gap.results.loc[gap.results["mean_error_m"].idxmin(), "method"]
    errors_m = gap.results[gap.results["method"] == best].dropna(subset="mean_error_m")
    sure = (errors_m["behind_best_m_low"] > 0) | (errors_m["mean_error_m"] == errors_m["mean_error_m"].min())
    close = f" The lead over {', '.join(errors_m['training'][~sure])} is within chance." * (not sure.all())
    return (
        f"On the test links, the map is {rmse_db[TRACED]:.1f} dB off as traced and {rmse_db[CALIBRATED]:.1f} dB after "
        f"calibration (RMSE); the best empirical model, {empirical.idxmin()}, is {empirical.min():.1f} dB off. "
        f"The mean error of {best} is "
        + ", ".join(f"{row.mean_error_m:.2f} m from {row.training}" for row in errors_m.itertuples())
        + f" training data.{close}"
    )


def _signal(gap: Gap) -> Section:
    links, overall = gap.links, gap.signal[gap.signal["transmitter"].isna()].sort_values("rmse_db")
    models = list(gap.signal["model"].unique())
    styles = {**line_styles(models), "measured": _STYLES["measured"]}
    levels = {"measured": distribution(links["measured_dbm"])} | {name: distribution(links[name]) for name in models}
    errors = {name: distribution(links["measured_dbm"] - links[name]) for name in models}
    columns = [
        Column("model", "Model"),
        *(Column(key, title[0].upper() + title[1:], form) for key, title, form in _SCORES),
    ]
    return Section(
        "Signal",
        f"Each model against the mean reading of the {len(links):,} test links that were heard. Bias is measured less "
        "model. The three empirical models have an offset for each transmitter, and are fitted to the training scans.",
        [Table.of(overall, columns)],
        [
            Picture.of(
                curves_figure(curves, styles, marker="", xlabel=axis, ylabel="links up to this (%)"),
                f"Distributions of {axis}",
            )
            for curves, axis in ((levels, "level (dBm)"), (errors, "measured − model (dB)"))
        ]
        + [
            Picture.of(agreement_figure(links, name, styles[name]["color"]), f"Measured against {name}")
            for name in (TRACED, CALIBRATED)
        ],
    )


def _transmitters(gap: Gap) -> Section:
    scores = gap.signal.dropna(subset="transmitter").set_index(["model", "transmitter"])
    table, columns = (
        scores.loc[TRACED, ["links"]].copy(),
        [Column("transmitter", "Transmitter"), Column("links", "Links", "d")],
    )
    for model in scores.index.unique("model"):
        for key, title, form in _SCORES if model in (TRACED, CALIBRATED) else _SCORES[1:2]:
            table[f"{model} {key}"] = scores.loc[model, key]
            columns.append(Column(f"{model} {key}", f"{model[0].upper()}{model[1:]}: {title}", form))
    table = table.reindex([name for name in gap.calibration.transmitters.index if name in table.index])
    text = "On the test links. signal.csv has every figure for every model."
    return Section("Each transmitter", text, [Table.of(table.reset_index(), columns)])


def _residual_maps(scene: Scene, links: pd.DataFrame) -> Iterator[Picture]:
    squares_db2 = (links["measured_dbm"] - links[WITH_OFFSETS]) ** 2
    top_db = max(1.0, 2 * float(np.sqrt(squares_db2.mean())))
    for name in squares_db2.groupby(links["transmitter"]).sum().nlargest(_MOST_PLANS).index:
        own = links[links["transmitter"] == name]
        floor = int(own["floor"].mode()[0])
        plan, own = StoreyPlan(scene, floor) if scene.storeys else None, own[own["floor"] == floor]
        source = scene.transmitters[scene.transmitter_names.index(name)].position
        view = np.vstack([links.loc[links["floor"] == floor, ["x", "y"]], source[:2]])
        if plan and np.ptp(plan.storey.outline, axis=0).max() < _WHOLE_PLAN_M:
            view = np.vstack([view, plan.storey.outline])
        for model in (WITH_OFFSETS, CALIBRATED):
            title = f"{short(name, 20)}: {model}"
            yield Picture.of(residual_figure(title, own, model, top_db, view, plan), f"Residuals of {title}")


def _noise(statistics: pd.DataFrame) -> Section:
    pictures = []
    for statistic, rows in statistics.groupby("statistic", sort=False):
        title, xlabel, ylabel, unit = _NOISE_AXES[str(statistic)]
        curves = {str(name): unit * own.set_index("at")["value"] for name, own in rows.groupby("scans", sort=False)}
        pictures.append(Picture.of(curves_figure(curves, _STYLES, title=title, xlabel=xlabel, ylabel=ylabel), title))
    return Section(
        "Noise",
        "The whole survey beside the same stays and walks, drawn from the scene as given and as calibrated. Measured "
        "scans are set against the calibrated map. Scans that repeat the one before are left out.",
        pictures=pictures,
    )


def _task(results: pd.DataFrame) -> Section:
    results = results.sort_values("method", kind="stable")
    labelled = results.assign(method=_labels(results))
    styles = {label: _STYLES[training] for label, training in zip(labelled["method"], results["training"], strict=True)}
    figure = interval_figure(labelled, "mean_error_m", "mean error (m), with 95 % interval", styles)
    return Section(
        "Position error",
        "Each method on the same test scans, after training on scans simulated from the scene as given, on scans from "
        "the calibrated scene, on the real training scans, and on the last two mixed. Intervals are 95 %.",
        [ranking.ranking_table(results, (_TRAINING,))],
        [Picture.of(figure, "Mean error by method and training data")],
    )


def _cost(runs: pd.DataFrame) -> Section:
    if (table := cost.points_saved(runs)).empty:
        return Section("Survey work")
    fewest, most = table.index[[0, -1]]
    table["worth"] = [
        f"under {fewest}" if np.isnan(worth) else f"over {most}" if np.isinf(worth) else f"about {worth:.0f}"
        for worth in table["worth"]
    ]
    arms = (cost.SURVEY_ALONE, cost.WITH_SIMULATION)
    styles = dict(zip(arms, (_STYLES["real"], _STYLES["mixed"]), strict=True))
    labels = {"xlabel": "surveyed points", "ylabel": "mean error (m)"}
    figure = curves_figure({arm: table[arm] for arm in arms}, styles, marker="o", log_x=True, **labels)
    columns = [
        Column("points", "Surveyed points", "d"),
        *(Column(arm, f"{arm.capitalize()} (m)", ".2f") for arm in arms),
        Column("worth", "Points that a survey alone needs to match"),
    ]
    return Section(
        "Survey work",
        f"The mean error of {runs['method'].iloc[0]} over {cost.DRAWS} random draws of points, with up to "
        f"{cost.SCANS_AT_A_POINT} scans at each. With simulation, those points alone calibrate the powers, the "
        "residual and the noise, though not the materials. The method trains on them and on simulated scans.",
        [Table.of(table.reset_index(), columns)],
        [Picture.of(figure, "Error against the number of surveyed points")],
    )


def _sensitivity(runs: pd.DataFrame) -> Section:
    if runs.empty:
        return Section("Each mistake alone")
    table = runs.pivot_table("mean_error_m", ["mistake", "noise_db"], "method", sort=False)
    labels = {"xlabel": "calibration noise (dB)", "ylabel": "mean error (m)"}
    curves = dict(table.loc[twin.NOISE].items())
    figure = curves_figure(curves, line_styles(list(curves)), marker="o", log_x=False, **labels)
    columns = [Column("mistake", "Mistake"), Column("noise_db", "Calibration noise (dB)", "d")]
    columns += [Column(f"{name} error", f"{name} (m)", ".2f") for name in curves]
    return Section(
        "Each mistake alone",
        "Methods trained on the scene as given, and tested on the scene with one mistake. Materials are drawn from "
        f"calibration's priors, and things move by {twin.SHIFT_M} m. The twin in the sections above has all together.",
        [Table.of(table.add_suffix(" error").reset_index(), columns)],
        [Picture.of(figure, "Error against calibration noise")],
    )
