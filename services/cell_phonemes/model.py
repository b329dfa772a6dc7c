"""The weights file: the network, its phoneme set and its HMMs, in one safetensors file."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from cell_phonemes.hmm import PhonemeHmms, state_count
from cell_phonemes.network import PhonemeNetwork
from cell_protocol.errors import CellError

SHIPPED_WEIGHTS = Path(__file__).with_name("english.safetensors")


@dataclass(frozen=True)
class PhonemeModel:
    phonemes: tuple[str, ...]
    network: PhonemeNetwork
    hmms: PhonemeHmms

    def to_bytes(self) -> bytes:
        tensors = {name: weights.cpu().half().contiguous() for name, weights in self.network.state_dict().items()}
        tensors |= {f"hmms.{name}": torch.from_numpy(array) for name, array in asdict(self.hmms).items()}
        return save(tensors, {"phonemes": json.dumps(self.phonemes)})

    def fingerprint(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:16]

    def save(self, path: Path) -> None:
        partial = path.with_name(path.name + ".partial")
        partial.write_bytes(self.to_bytes())
        partial.replace(path)

    @classmethod
    def load(cls, path: Path = SHIPPED_WEIGHTS) -> "PhonemeModel":
        try:
            with safe_open(path, "pt") as file:
                phonemes = tuple(json.loads((file.metadata() or {})["phonemes"]))
                tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
            hmms = PhonemeHmms(*(tensors.pop(f"hmms.{field.name}").numpy() for field in fields(PhonemeHmms)))
            network = PhonemeNetwork(state_count(len(phonemes)))
            network.load_state_dict(tensors)
        except OSError as error:
            raise CellError(f"cannot read the phoneme weights {path}: {error}") from error
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise CellError(f"{path} does not hold phoneme weights made by `cell train`: {error}") from error
        return cls(phonemes, network.eval().requires_grad_(False), hmms)
