import numpy as np
import pytest
import scipy.linalg
import scipy.signal

from cell_audio.features import COEFFICIENTS, FeatureStream, all_pole_cepstra, rasta_filter
from cell_audio.service import MOST_OPEN_RECORDINGS, AudioService
from cell_audio.spectrum import FREQUENCIES, mel_filters
from cell_protocol.messages.base import Recording
from cell_protocol.messages.hearing import Sound
from cell_protocol.settings import Settings


def noise(samples, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, samples).astype(np.float32)


def sound(samples, start=0.0, name="a", rate=16_000, **flags):
    return Sound(recording=Recording(id=name), start=start, rate=rate, samples=samples, **flags)


@pytest.mark.parametrize("rate", [8_000, 16_000, 22_050, 44_100, 48_000])
def test_output_is_the_same_however_the_input_is_cut(rate):
    samples = noise(rate + 37)
    whole = FeatureStream(rate).push(samples, last=True)
    for seed in range(3):
        stream, cuts = FeatureStream(rate), np.sort(np.random.default_rng(seed).integers(0, len(samples), 40))
        parts = [stream.push(chunk) for chunk in np.split(samples, cuts)] + [stream.push(samples[:0], last=True)]
        for expected, pieces in zip(whole, zip(*parts, strict=True), strict=True):
            np.testing.assert_array_equal(np.concatenate(pieces), expected)
    assert whole.rasta.shape == (101, COEFFICIENTS)
    assert len(whole.sound) == 101 * 160


@pytest.mark.parametrize("rate", [8_000, 44_100])
def test_a_tone_appears_in_its_band_at_its_time(rate):
    time = np.arange(rate) / rate
    tone = (np.sin(2 * np.pi * 1000 * time) * (time >= 0.5)).astype(np.float32)
    filterbank = FeatureStream(rate).push(tone, last=True).filterbank
    band = mel_filters()[:, np.searchsorted(FREQUENCIES, 1000)].argmax()
    assert filterbank[70].argmax() == band
    assert np.argmax(filterbank[:, band] > filterbank[70, band] - 3) == 49


@pytest.mark.parametrize("level", [0, 1e-30, 1e30])
@pytest.mark.parametrize("length", [0, 1, 800])
def test_extremes_stay_finite(level, length):
    frames = FeatureStream(16_000).push(np.concatenate([np.zeros(length), noise(length) * level]), last=True)
    assert np.isfinite(frames.rasta).all()
    assert np.isfinite(frames.filterbank).all()


def test_rasta_filter_is_the_published_one():
    bands = np.random.default_rng(0).normal(size=(200, 3))
    expected = scipy.signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.94], bands, axis=0)
    np.testing.assert_allclose(rasta_filter(bands, np.zeros((3, 5))), expected, atol=1e-12)


def test_cepstra_are_those_of_the_all_pole_spectrum():
    autocorrelations = np.fft.irfft(np.random.default_rng(0).uniform(0.2, 3, (5, 21)))
    for r, cepstrum in zip(autocorrelations, all_pole_cepstra(autocorrelations), strict=True):
        predictor = scipy.linalg.solve_toeplitz(r[:12], r[1:13])
        log_power = -2 * np.log(np.abs(np.fft.rfft(np.r_[1, -predictor], 4096)))
        np.testing.assert_allclose(cepstrum, np.fft.irfft(log_power)[1:13], atol=1e-6)


def test_rasta_removes_a_fixed_channel():
    samples = noise(16_000)
    muffled = scipy.signal.lfilter([0.1], [1, -0.7], samples).astype(np.float32)
    plain, filtered = (FeatureStream(16_000).push(x).rasta[60:] for x in (samples, muffled))
    assert np.abs(plain - filtered).mean() < 0.15 * plain.std(0).mean()


def test_recordings_interleave_and_keep_their_times():
    service, a = AudioService(Settings()), noise(3200)
    (one,) = service.handle(sound(a[:1600], 5.0, first=True))
    list(service.handle(sound(noise(999, 1), name="b", first=True)))
    (two,) = service.handle(sound(a[1600:], 5.1, last=True))
    assert (one.start, two.start) == pytest.approx((5.0, 5.0 + len(one.rasta) / 100))
    expected = FeatureStream(16_000).push(a, last=True).filterbank
    np.testing.assert_array_equal(np.concatenate([one.filterbank, two.filterbank]), expected)


@pytest.mark.parametrize(("start", "rate"), [(9.0, 16_000), (0.1, 48_000)])
def test_a_gap_or_a_new_rate_begins_afresh(start, rate):
    service = AudioService(Settings())
    list(service.handle(sound(noise(1600), first=True)))
    (features,) = service.handle(sound(noise(rate), start, rate=rate, last=True))
    assert (features.start, len(features.rasta)) == (start, 100)


def test_an_empty_recording_is_passed_on():
    (features,) = AudioService(Settings()).handle(sound(noise(0), first=True, last=True))
    assert (features.first, features.last, len(features.sound)) == (True, True, 0)


def test_abandoned_recordings_are_let_go():
    service = AudioService(Settings())
    for name in range(MOST_OPEN_RECORDINGS + 9):
        list(service.handle(sound(noise(1), name=str(name), first=True)))
    assert len(service._open) == MOST_OPEN_RECORDINGS
