"""Fit one method, and save it."""

from rayprint.datasets.sources import DataSource, load_data, load_scans
from rayprint.files import PathLike, blaming, check_output
from rayprint.localization.base import Localizer
from rayprint.localization.methods import DEFAULT_METHOD, MethodSpec, make_localizer
from rayprint.progress import Progress, quiet
from rayprint.scenes.loading import SceneLike, load_scene


def train(
    data: DataSource,
    output: PathLike | None = None,
    *,
    method: MethodSpec = DEFAULT_METHOD,
    scene: SceneLike | None = None,
    seed: int = 0,
    progress: Progress = quiet,
) -> Localizer:
    """Fit a method on a survey, or on a dataset's training split with its validation split. Test scans stay unseen.

    Args:
        output: The model file to write, for `locate` and `load_localizer`.
        method: A name such as "knn:k=5", "module:Class", a `Localizer` or a scikit-learn regressor.
        scene: The building of a survey, for methods that use its plan; `bayes` also traces it. A dataset brings its
            own, which is not traced.
    """
    check_output(output, data, scene)
    localizer = make_localizer(method, seed=seed)
    dataset = load_data(data)
    if scene is not None and getattr(localizer, "trace", False) is None:
        localizer.set_params(trace=True)
    scene = dataset.scene if scene is None else load_scene(scene)
    with blaming(data):
        localizer.fit(load_scans(dataset, "train"), dataset.get("validation"), scene=scene, progress=progress)
    if output is not None:
        localizer.save(output)
    return localizer
