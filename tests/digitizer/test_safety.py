from dataclasses import replace

import cv2
import numpy as np
import pytest
from matplotlib import cbook

from patternscreen.core.ecg.recording import Lead
from patternscreen.core.ecg.synthesis import synthesize
from tests.digitizer import distortions
from tests.digitizer.reading import (
    ONE_LEAD,
    STRIP,
    TWELVE_LEADS,
    doubts_of,
    read,
    read_drawn,
    screen,
)
from tests.digitizer.renderer import Style, blank_paper, encode, render, write

DANGEROUS = (
    "ventricular_tachycardia",
    "ventricular_fibrillation",
    "torsades_de_pointes",
    "asystole",
)


@pytest.mark.parametrize("distort", [distortions.scan, distortions.photo])
@pytest.mark.parametrize("rhythm", DANGEROUS)
def test_a_dangerous_rhythm_raises_the_alarm(rhythm, distort):
    page = render(synthesize(rhythm), replace(STRIP, row_mm=40, pixels_per_mm=5))
    screening = screen(distort(page, np.random.default_rng(1)))
    assert screening.urgency in {"urgent", "critical"}


def test_a_normal_strip_is_routine_only_at_a_confirmed_speed():
    def urgency(pulse_s):
        return screen(encode(render(synthesize(), Style("strip", pulse_s=pulse_s)))).urgency

    assert (urgency(0.2), urgency(0)) == ("routine", "review")


@pytest.mark.parametrize("ending", ["asystole", "ventricular_fibrillation"])
@pytest.mark.parametrize("rows", [2, 3])
def test_a_strip_that_ends_badly_in_its_last_row_is_not_routine(ending, rows):
    parts = (
        synthesize(duration_s=6 * (rows - 1), heart_rate_bpm=75),
        synthesize(ending, duration_s=6),
    )
    lead = Lead(np.concatenate([part.leads["II"].millivolts for part in parts]))
    page = render(replace(parts[0], leads={"II": lead}), replace(STRIP, strip_rows=rows))
    assert screen(encode(page)).urgency != "routine"


def test_a_wave_that_only_one_limb_lead_shows_is_doubted():
    page = render(TWELVE_LEADS, Style("3x4"))
    assert doubts_of(read(encode(page))) == ""
    millivolts = TWELVE_LEADS.leads["III"].millivolts
    leads = TWELVE_LEADS.leads | {"III": Lead(millivolts + 2 * np.roll(millivolts, 150))}
    assert "add up" in doubts_of(read_drawn(replace(TWELVE_LEADS, leads=leads), Style("3x4")))


def test_a_trace_that_goes_on_past_the_grid_is_doubted():
    page = render(ONE_LEAD, STRIP)
    page[:, 800:] = render(ONE_LEAD, replace(STRIP, ruling="none"))[:, 800:]
    assert "goes on past" in doubts_of(read(encode(page)))


def test_specks_that_no_trace_explains_are_doubted():
    page, random = render(ONE_LEAD, STRIP), np.random.default_rng(0)
    for x, y in random.integers(page.shape[1::-1], size=(1000, 2)):
        page[y : y + 2, x : x + 2] = 0
    assert "speckled" in doubts_of(read(encode(page)))


def _paper(ruling="lines", grid="red"):
    return blank_paper(150, 70, Style(ruling=ruling, grid=grid))


def _text(ruling):
    page = _paper(ruling)
    for line in range(8):
        write(page, 30, 40 + 95 * line, "The patient was seen today and is doing well. " * 2, 45)
    return page


def _framed():
    return cv2.rectangle(_paper(), (10, 10), (1790, 830), (0, 0, 0), 4)


NO_ECG = {
    "blank paper": _paper,
    "blank grey paper": lambda: _paper("coarse", "grey"),
    "framed paper": _framed,
    "a letter": lambda: _text("none"),
    "notes on ECG paper": lambda: _text("lines"),
}


@pytest.mark.parametrize("distort", [distortions.scan, distortions.photo])
@pytest.mark.parametrize("kind", NO_ECG)
def test_paper_without_a_trace_is_refused(kind, distort):
    paper = cv2.resize(NO_ECG[kind](), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    page = read(distort(paper, np.random.default_rng(0)))
    assert page.recording is None
    assert "Send" in page.reason


def test_an_ordinary_photograph_is_refused():
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        assert "No ECG grid" in read(file.read()).reason


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 25), (40, 40), (200, 300)])
@pytest.mark.parametrize("options", [{}, {"pixels_per_mm": 4}], ids=str)
def test_noise_of_any_size_is_refused(shape, options):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert read(encode(noise), **options).recording is None


def test_a_thumbnail_is_refused():
    assert read_drawn(ONE_LEAD, replace(STRIP, pixels_per_mm=1.4)).recording is None
