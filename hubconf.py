"""torch.hub entry points: one for each zoo name, taking the options of `pigzoo.build`."""

from functools import partial as _partial

from pigzoo.models.factory import build as _build
from pigzoo.models.zoo import ZOO as _ZOO

dependencies = ["numpy", "safetensors", "torch"]

for _name, _entry in _ZOO.items():
    globals()[_name] = _partial(_build, _name)
    globals()[_name].__doc__ = f"{_entry.summary}\n\n{_build.__doc__}"
