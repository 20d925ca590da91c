"""What the loop trains: one network, or a group of them as if they were one."""

import copy
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from pca2vae.models.neural.layers import Linear
from pca2vae.models.neural.network import Network


class Single:
    """One network with its random stream."""

    size = 1

    def __init__(self, network: Network, generator: torch.Generator) -> None:
        self.network, self.generator = network, generator

    def parameters(self) -> list[Tensor]:
        return list(self.network.parameters())

    def batches(self, x: Tensor, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        """An epoch of (rows, *noise). The order of a full batch changes nothing, so it stays."""
        if len(sizes) == 1:
            yield x, *self.network.draw(len(x), self.generator)
            return
        order = torch.randperm(len(x), generator=self.generator, device=x.device)
        for index in order.split(sizes):
            yield x.index_select(0, index), *self.network.draw(len(index), self.generator)

    def terms(self, x: Tensor, *noise: Tensor) -> Tensor:
        """Reconstruction and penalty: (members, 2)."""
        return torch.stack(self.network(x, *noise))[None]

    def finish(self) -> None:
        """Leave the trained weights in the network, where they already are."""


class Group:
    """Networks that differ only in seed and K, with their weights stacked for batched products.

    Each keeps its own BatchNorm statistics and random stream, and Adam works entry by entry, so
    no member affects another. A smaller K is padded with zeros. A padded unit is zero and feeds
    the decoder through zeros, so it has no KL and no gradient, and stays zero.
    """

    def __init__(self, members: Sequence[Single]) -> None:
        self.members, self.size = members, len(members)
        networks = [member.network for member in members]
        widest = max(networks, key=lambda network: sum(p.numel() for p in network.parameters()))
        self.network = copy.deepcopy(widest)
        for layer in self.network.modules():
            if isinstance(layer, Linear):
                layer.onednn = layer.emulates_bf16 = False  # vmap needs torch's own product
        states = [network.state_dict() for network in networks]
        self.state = {name: _stack([state[name] for state in states]) for name in states[0]}
        for name, _ in self.network.named_parameters():
            self.state[name].requires_grad_()

    def parameters(self) -> list[Tensor]:
        return [tensor for tensor in self.state.values() if tensor.requires_grad]

    def batches(self, x: Tensor, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        for drawn in zip(*(member.batches(x, sizes) for member in self.members), strict=True):
            rows, *noise = zip(*drawn, strict=True)
            # A full batch is shared, which makes the first layer one large product.
            yield x if len(sizes) == 1 else torch.stack(rows), *map(_stack, noise)

    def terms(self, x: Tensor, *noise: Tensor) -> Tensor:
        def one(state: dict[str, Tensor], *batch: Tensor) -> Tensor:
            return torch.stack(torch.func.functional_call(self.network, state, batch))

        in_dims = (0, 0 if x.ndim == 3 else None, *[0] * len(noise))
        return torch.vmap(one, in_dims)(self.state, x, *noise)

    @torch.no_grad()
    def finish(self) -> None:
        """Hand each member its weights."""
        for index, member in enumerate(self.members):
            for name, own in member.network.state_dict().items():
                own.copy_(self.state[name][index][tuple(slice(n) for n in own.shape)])


def _stack(tensors: Sequence[Tensor]) -> Tensor:
    """Stack, padding each axis with zeros to the longest."""
    shape = [max(lengths) for lengths in zip(*(tensor.shape for tensor in tensors), strict=True)]

    def padded(tensor: Tensor) -> Tensor:
        missing = [full - own for full, own in zip(shape, tensor.shape, strict=True)]
        pads = [amount for gap in reversed(missing) for amount in (0, gap)]
        return functional.pad(tensor, pads) if any(missing) else tensor

    return torch.stack([padded(tensor) for tensor in tensors])
