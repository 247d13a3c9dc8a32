"""`measure_nodules`: from a CT and prompts, as a script or the command line gives them, to the results."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from lungworkup.images.dicom.source import default_title
from lungworkup.images.read import CtSource, MaskSource, read_ct, read_lobes
from lungworkup.images.segment_choice import SegmentNames
from lungworkup.risk.models import resolve_models
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU
from lungworkup.workup.folder import check_dicom_source, check_writable, write_results
from lungworkup.workup.outlines import outlines_of
from lungworkup.workup.pipeline import WorkupOptions, work_up
from lungworkup.workup.prompts import Masks, Prompt, checked_fissure, corrections_from, files_of, prompts_from
from lungworkup.workup.result import Workup


def measure_nodules(
    ct: CtSource,
    *,
    at: Iterable[ArrayLike | Prompt] = (),
    across: Iterable[ArrayLike] = (),
    mask: Masks = (),
    segment: SegmentNames = None,
    include: Iterable[ArrayLike] = (),
    exclude: Iterable[ArrayLike] = (),
    out: str | Path | None = None,
    series: str | None = None,
    solid_threshold_hu: float = SOLID_THRESHOLD_HU,
    model: str | Path | Iterable[str | Path] | None = None,
    predictions: bool = True,
    site: str = "",
    pleura: bool = True,
    cancer: bool = False,
    lobes: MaskSource | None = None,
    fissure_points: Iterable[ArrayLike] = (),
    facts: Mapping[str, object] | None = None,
    dicom: bool = False,
    title: str = "",
) -> Workup:
    """Outline and measure the nodules of a CT, and return them as a list. Points are LPS millimetres.

    The list has a nodule for each point of `at`, then one for each line of `across`, which is a pair of points, and
    then those of `mask`, where `segment` chooses by name. With none of these, the scan is searched. Each point of
    `include`, and then each of `exclude`, corrects the outline that is nearest to it.

    With `out`, nodules.csv, nodules.seg.nrrd and report.html are written there. `dicom` adds DICOM SEG and SR, and
    `title` heads the report. `model` names model files: a segmenter or detector replaces the bundled one, and a risk
    model adds its prediction, harmonised for `site` if it knows that. `cancer` marks the given nodules, or the most
    suspicious finding of a search, as known or presumed cancer. `lobes`, or three or more `fissure_points`, give
    fissures that the scan does not show. `facts` are for the published rules, such as {"age": 65, "2:lobe": "RUL"}.

    Bad input raises InputError, before anything is written.
    """
    prompts, corrections = prompts_from(at, across, mask, segment), corrections_from(include, exclude)
    models = resolve_models(model, predictions=predictions)
    options = WorkupOptions(
        solid_threshold_hu=solid_threshold_hu,
        risk_models=models.risk,
        site=site,
        cancer=cancer,
        facts=facts or {},
        pleura=pleura,
        fissure_points=checked_fissure(fissure_points),
    )
    if out is not None:
        inputs = [Path(path) for path in (ct, lobes) if isinstance(path, str | Path)]
        check_writable(Path(out), inputs + files_of(prompts), dicom=dicom)

    scan = read_ct(ct, series=series)
    if dicom:
        check_dicom_source(scan)
    if lobes is not None:
        options = replace(options, lobes=read_lobes(lobes, scan))
    workup = work_up(scan, outlines_of(scan, prompts, models, corrections), options)
    if out is not None:
        title = title or default_title(scan, Path(ct).resolve().name if isinstance(ct, str | Path) else "")
        write_results(scan, workup, Path(out), title=title, dicom=dicom)
    return workup
