import numpy as np
import pytest
from praatio import textgrid
from pympi.Elan import Eaf

from cell.corpus import CorpusError
from cell.corpus.annotations import read_tiers

TIERS = {
    "toys": [(1.0, 4.0, "Ball"), (5.0, 12.0, "cup")],
    "MOT": [(1.0, 2.0, "a ball"), (5.0, 6.0, "a cup"), (9.0, 12.0, "yes")],
    "CHI": [(3.0, 4.0, "ba")],
}
CHAT = """@UTF8
@Begin
@Participants:\tCHI Target_Child, MOT Mother
@Bg:\tBall
*MOT:\ta ball . \x151000_2000\x15
%com:\tholds it up
*CHI:\tba . \x153000_4000\x15
@Eg:\tBall
@G:\tcup
*MOT:\ta
\tcup . \x155000_6000\x15
*MOT:\tnot timed .
*MOT:\tyes . \x159000_12000\x15
@End
"""
HEADER = "audio,images,annotation,object_tier,speech_tier\n"


@pytest.fixture(autouse=True)
def annotations(corpus):
    grid, document = textgrid.Textgrid(), Eaf()
    for name, intervals in TIERS.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, 100))
        document.add_tier(name)
        for start, end, label in intervals:
            document.add_annotation(name, int(start * 1000), int(end * 1000), label)
    grid.save(str(corpus / "a.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    (corpus / "wide.TextGrid").write_text((corpus / "a.TextGrid").read_text(), "utf-16")
    document.to_file(corpus / "a.eaf")
    (corpus / "a.cha").write_text(CHAT, newline="\r\n")


@pytest.mark.parametrize("columns", ["a.TextGrid,toys", "wide.TextGrid,Toys", "a.eaf,toys", "a.cha,@G"])
def test_a_tier_gives_the_rows_that_a_manifest_would(read, columns):
    listed = read("audio,images,start,end\naudio/día.wav,toys/ball,1,4\naudio/día.wav,toys/cup,5,12\n")
    assert [row.recording for row in read(f"{HEADER}audio/día.wav,toys,{columns}\n")] == [r.recording for r in listed]


@pytest.mark.parametrize("file", ["a.TextGrid", "a.eaf", "a.cha"])
def test_only_the_chosen_speakers_are_heard(read, file):
    def loud_seconds(speakers):
        (row,) = read(f"{HEADER}audio/día.wav,toys/cup,{file},,{speakers}\n")
        seconds = np.concatenate([sound.samples for sound in row.sounds()]).reshape(100, -1)
        return np.flatnonzero(seconds[:, 100:-100].any(axis=1)).tolist()

    assert loud_seconds("MOT") == [1, 5, 9, 10, 11]
    assert loud_seconds("mot + CHI") == [1, 3, 5, 9, 10, 11]


def test_elan_times_count_from_the_start_of_the_media_on_dependent_tiers_too(corpus):
    document = Eaf(corpus / "a.eaf")
    document.add_linked_file("file:///a.wav", time_origin=500)
    document.add_linguistic_type("gloss", "Symbolic_Association", timealignable=False)
    document.add_tier("gloss", "gloss", parent="CHI")
    document.add_ref_annotation("gloss", "CHI", 3500, "ball")
    document.to_file(corpus / "b.eaf")
    assert read_tiers(corpus / "b.eaf")["gloss"] == [(3.5, 4.5, "ball")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("a.eaf,things,", "no tier 'things'; it has .*'toys'"),
        ("a.eaf,CHI,", "for the label 'ba': no folder or picture"),
        ("a.eaf,,", "needs an object_tier or a speech_tier"),
        (",toys,", "annotation is empty"),
        ("broken.eaf,toys,", "cannot be read as ELAN"),
    ],
)
def test_mistakes_are_named(read, corpus, columns, message):
    (corpus / "broken.eaf").write_text("<ANNOTATION_DOCUMENT")
    with pytest.raises(CorpusError, match=f"row 2: .*{message}"):
        read(f"{HEADER}audio/día.wav,toys,{columns}\n")
