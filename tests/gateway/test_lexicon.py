import io
import json

import PIL.Image
import pytest
import soundfile
from prometheus_client.parser import text_string_to_metric_families

from cell.cli import main
from cell_protocol.settings import Settings
from tests.gateway.running import gateway


@pytest.mark.parametrize("top", [None, 0, 2, 500])
def test_the_lexicon_is_what_the_command_prints(taught, capsysbinary, top):
    assert (
        main(["lexicon", "--memory", taught.settings.memory, "--json", *([] if top is None else [f"--top={top}"])]) == 0
    )
    reply = taught.get("/lexicon", params={} if top is None else {"top": top})
    assert reply.content + b"\n" == capsysbinary.readouterr().out


def test_a_gateway_that_starts_late_asks_for_the_lexicon(taught):
    with gateway(Settings(), taught.link.address) as late:
        assert late.get("/lexicon").json() == taught.get("/lexicon").json() != {"entries": []}


def test_an_entry_has_its_sound_and_pictures(taught):
    entry = taught.get("/lexicon").json()["entries"][0]
    path = f"/lexicon/{entry['id']}"
    assert taught.get(path).json() == entry
    sound = soundfile.info(io.BytesIO(taught.get(f"{path}/sound").content))
    assert sound.duration == pytest.approx(entry["speech"]["end"] - entry["speech"]["start"], abs=0.02)
    evidence = taught.get(f"{path}/evidence").json()
    assert evidence["entry"] == entry
    assert taught.get(evidence["examples"][-1]["sound"]).content.startswith(b"RIFF")
    assert PIL.Image.open(io.BytesIO(taught.get(evidence["members"][-1]["picture"]).content)).format == "JPEG"
    assert taught.get(f"{path}/sound", params={"example": len(evidence["examples"])}).status_code == 404


@pytest.mark.parametrize("part", ["", "/sound", "/picture", "/evidence"])
def test_an_unknown_entry_is_not_found(taught, part):
    reply = taught.get(f"/lexicon/nothing{part}")
    assert (reply.status_code, reply.json()) == (404, {"detail": "there is no entry 'nothing'"})


def test_status_and_metrics_agree(taught):
    status = taught.get("/status").json()
    assert status["lost"] == 0
    assert status["entries"] == len(taught.get("/lexicon").json()["entries"])
    metrics = {family.name: family.samples for family in text_string_to_metric_families(taught.get("/metrics").text)}
    assert metrics["cell_entries"][0].value == status["entries"]
    assert {"ltm", "gateway"} <= {sample.labels["service"] for sample in metrics["cell_service_lost"]}
    assert any(sample.labels == {"topic": "sound"} and sample.value for sample in metrics["cell_topic_messages"])


def test_feedback_shows_at_once_and_in_the_stream(changeable):
    client, entry = changeable, changeable.words["fish"]

    def accepted():
        return [listed["id"] for listed in client.get("/lexicon").json()["entries"]]

    with client.stream("GET", "/changes") as stream:
        changes = (json.loads(line.removeprefix("data: ")) for line in stream.iter_lines() if line)
        assert sorted(accepted()) == next(changes)["added"]
        assert client.post(f"/lexicon/{entry}/reject").json()["verdict"] == "rejected"
        assert entry not in accepted()
        assert entry in next(changes)["withdrawn"]
        assert client.post(f"/lexicon/{entry}/confirm").json()["verdict"] == "confirmed"
        assert entry in accepted()
        assert entry in next(changes)["added"]
    client.put(f"/lexicon/{entry}/label", json={"label": "<b>poisson</b> é"})
    assert client.get(f"/lexicon/{entry}/evidence").json()["entry"]["label"] == "<b>poisson</b> é"
    assert client.put(f"/lexicon/{entry}/label", json={"label": None}).json()["label"] is None


def test_what_is_forgotten_can_no_longer_be_played(changeable):
    client, entry, other = changeable, changeable.words["fish"], changeable.words["car"]

    def sources():
        return {example["source"] for example in client.get(f"/lexicon/{other}/evidence").json()["examples"]}

    assert client.get(f"/lexicon/{entry}/sound").status_code == 200
    assert client.delete(f"/lexicon/{entry}").status_code == 204
    assert client.get(f"/lexicon/{entry}/sound").status_code == 404

    seed = 0 if "car0.wav" in sources() else 2  # the evidence may leave out an object that looks unlike the rest
    source, speaker = f"car{seed}.wav", f"speaker {seed}"
    assert source in sources()
    before = client.get("/status").json()["utterances"]
    assert client.delete("/speakers", params={"name": speaker}).status_code == 204
    assert source not in sources()
    between = client.get("/status").json()["utterances"]
    assert client.delete("/recordings", params={"name": "bottle1.wav"}).status_code == 204
    assert before > between > client.get("/status").json()["utterances"]
    again = client.delete("/speakers", params={"name": speaker})
    assert again.status_code == 409
    assert speaker in again.json()["detail"]


def test_the_robot_stops_and_resumes(taught):
    for verb, stopped in (("stop", True), ("resume", False)):
        assert taught.post(f"/robot/{verb}").json() == {"stopped": stopped}
        assert taught.get("/status").json()["robot_stopped"] is stopped
