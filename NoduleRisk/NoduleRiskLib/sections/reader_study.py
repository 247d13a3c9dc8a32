"""Reader studies of nodules."""

from LungWorkupLib.reader_study.section import ReaderStudySection
from NoduleRiskLib.sections.nodule_section import NoduleSection


class NoduleReaderStudy(NoduleSection, ReaderStudySection):
    question = "Is this nodule malignant?"
