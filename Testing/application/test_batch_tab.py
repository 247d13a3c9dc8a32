"""LungStudy's batches in the real Slicer. The steps are in batch_scenarios.py."""

from test_application import pytestmark, run  # noqa: F401 (the same reasons to skip)


def test_a_cohort_is_run_cancelled_resumed_and_reviewed(tented_files, tmp_path):
    ct, mask = tented_files
    lines = ["case,ct,mask", f"a,{ct},{mask}", f"b,{ct},{mask}", "gone,gone.nrrd,", f"c,{ct},{mask}"]
    (tmp_path / "cohort.csv").write_text("\n".join(lines))
    run("a_cohort_is_run_cancelled_resumed_and_reviewed", tmp_path / "cohort.csv", tmp_path)
