"""What the loop trains: one network, or a stack of them as if they were one."""

import copy
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.data.preprocessing import chunks
from pca2vae.training.network import Trainable


class Learner:
    """One network with its rows, the rows that it stops on, and its random stream."""

    size = 1

    def __init__(
        self, network: Trainable, generator: torch.Generator, x: Tensor, validation: Tensor
    ) -> None:
        self.network, self.generator, self.x = network.train(), generator, x
        self.device, self.rows = x.device, len(x)
        network.rows = len(x)
        self._drawing: list[Any] = [m for m in network.modules() if hasattr(m, "generator")]
        for module in self._drawing:
            module.generator = generator
        self.state: dict[str, Tensor] = network.state_dict()
        self.names: tuple[str, ...] = ()  # of the loss's terms, known after the first step
        # The same noise in every epoch, so that two epochs' scores differ by the weights alone.
        fixed = torch.Generator(x.device).manual_seed(0)
        self.validation = (validation, *network.draw(len(validation), fixed))
        self.validates = len(validation) > 0

    def parameters(self) -> list[Tensor]:
        return list(self.network.parameters())

    def modules(self) -> list[nn.Module]:
        """Those that run as they are, and so may be tuned for the hardware."""
        return list(self.network.modules())

    def batches(self, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        """An epoch of (rows, *noise). The order of a full batch changes nothing, so it stays."""
        for index in self.order(sizes).split(sizes):
            x = self.x.index_select(0, index) if len(sizes) > 1 else self.x
            yield x, *self.network.draw(len(index), self.generator)

    def order(self, sizes: list[int]) -> Tensor:
        """An epoch's rows. In a stack, a member with fewer than the others sees some twice."""
        if sizes == [self.rows]:
            return torch.arange(self.rows, device=self.device)
        order = torch.randperm(self.rows, generator=self.generator, device=self.device)
        return order.repeat(-(-sum(sizes) // self.rows))[: sum(sizes)]

    def loss(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        """What to minimize, and its terms: (members, terms)."""
        terms = self.network.loss(*batch)
        self.names = tuple(terms.named)
        return terms.total, _columns(terms.named)[None]

    @torch.no_grad()
    def scores(self) -> Tensor:
        """On the validation rows: (members,)."""
        network, x = self.network.eval(), self.validation[0]
        parts = chunks(len(x), x[0].numel(), cells=2**19)
        total = sum(float(network.score(*(t[p] for t in self.validation)).sum()) for p in parts)
        network.train()
        return torch.tensor([total], dtype=torch.float64)

    def finish(self) -> None:
        """Leave the trained weights in the network, where they already are."""
        for module in self._drawing:
            del module.generator


class Stack(Learner):
    """Networks that differ only in seed, K and rows, with weights stacked for batched products.

    Each keeps its own BatchNorm statistics and random stream, and Adam works entry by entry, so
    no member affects another. A smaller K is padded with zeros. A padded unit is zero and feeds
    the decoder through zeros, so it has no KL and no gradient, and stays zero.
    """

    def __init__(self, members: Sequence[Learner]) -> None:
        self.members, self.size = members, len(members)
        self.device, self.rows = members[0].device, max(member.rows for member in members)
        widest = max(members, key=lambda member: sum(p.numel() for p in member.parameters()))
        self.caller = _Caller(copy.deepcopy(widest.network))
        tensors = [_tensors(member.network) for member in members]
        self.state = {name: _stack([own[name].detach() for own in tensors]) for name in tensors[0]}
        for name, _ in widest.network.named_parameters():
            self.state[name].requires_grad_()
        self.names, self.validates = (), all(member.validates for member in members)
        self.validation = tuple(map(_stack, zip(*(m.validation for m in members), strict=True)))
        self.counted = _stack([torch.ones(len(member.validation[0])) for member in members]) > 0

    def parameters(self) -> list[Tensor]:
        return [tensor for tensor in self.state.values() if tensor.requires_grad]

    def modules(self) -> list[nn.Module]:
        return []  # vmap needs torch's own products

    def batches(self, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        members, first = self.members, self.members[0].x
        # A full batch of the same rows is shared, which makes the first layer one large product.
        shared = len(sizes) == 1 and all(member.x is first for member in members)
        for indices in zip(*(member.order(sizes).split(sizes) for member in members), strict=True):
            pairs = zip(members, indices, strict=True)
            x = first if shared else torch.stack([m.x.index_select(0, at) for m, at in pairs])
            noise = (member.network.draw(len(indices[0]), member.generator) for member in members)
            yield x, *map(_stack, zip(*noise, strict=True))

    def loss(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        total, named = self._map("loss", *batch)
        self.names = tuple(named)
        return total.sum(), _columns(named)

    @torch.no_grad()
    def scores(self) -> Tensor:
        self.caller.eval()
        x = self.validation[0]
        parts = chunks(x.shape[1], x[:, 0].numel(), cells=2**20)
        scores = [self._map("score", *(t[:, part] for t in self.validation))[0] for part in parts]
        self.caller.train()
        return torch.cat(scores, dim=1).cpu().where(self.counted, 0).double().sum(dim=1)

    @torch.no_grad()
    def finish(self) -> None:
        """Hand each member its weights."""
        for index, member in enumerate(self.members):
            member.names = self.names
            for name, own in _tensors(member.network).items():
                own.copy_(self.state[name][index][tuple(slice(n) for n in own.shape)])

    def _map(self, method: str, x: Tensor, *noise: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        def one(state: dict[str, Tensor], *batch: Tensor) -> Any:
            return torch.func.functional_call(
                self.caller, state, (method, *batch), tie_weights=False
            )

        state = {f"network.{name}": tensor for name, tensor in self.state.items()}
        return torch.vmap(one, (0, 0 if x.ndim == 3 else None, *[0] * len(noise)))(state, x, *noise)


class _Caller(nn.Module):
    """``functional_call`` runs ``forward`` alone."""

    def __init__(self, network: Trainable) -> None:
        super().__init__()
        self.network = network

    def forward(self, method: str, *batch: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        if method == "score":
            return self.network.score(*batch), {}
        terms = self.network.loss(*batch)
        return terms.total, terms.named


def _columns(named: dict[str, Tensor]) -> Tensor:
    """A history always has a column for a penalty, even if the loss has none."""
    terms = list(named.values())
    return torch.stack(terms if terms[1:] else [*terms, torch.zeros_like(terms[0])], dim=-1)


def _tensors(network: nn.Module) -> dict[str, Tensor]:
    return dict(chain(network.named_parameters(), network.named_buffers()))


def _stack(tensors: Sequence[Tensor]) -> Tensor:
    """Stack, padding each axis with zeros to the longest."""
    shapes = {tensor.shape for tensor in tensors}
    if len(shapes) == 1:
        return torch.stack(list(tensors))
    full = [max(lengths) for lengths in zip(*shapes, strict=True)]

    def padded(tensor: Tensor) -> Tensor:
        missing = [longest - own for longest, own in zip(full, tensor.shape, strict=True)]
        return functional.pad(tensor, [n for gap in reversed(missing) for n in (0, gap)])

    return torch.stack([padded(tensor) for tensor in tensors])
