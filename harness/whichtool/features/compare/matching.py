"""Choosing which variants and models of two stored runs to set against each other."""

from collections.abc import Sequence
from dataclasses import dataclass

from whichtool.comparison.arm import Arm
from whichtool.comparison.types import Caveat
from whichtool.types.run import Run
from whichtool.util.errors import InputError, did_you_mean

Chosen = tuple[str | None, str | None]
"""The name asked for before and after, if any."""


@dataclass(frozen=True)
class Matched:
    arms: list[tuple[Arm, Arm]]
    left_out: list[Caveat]
    """Variants and models that found no partner."""


@dataclass(frozen=True)
class _Axis:
    noun: str
    flags: str
    names: tuple[Sequence[str], Sequence[str]]
    chosen: Chosen

    def unknown(self) -> list[str]:
        return [
            f'The run {side} has no {self.noun} "{name}". {did_you_mean(name, names)}'
            for side, name, names in zip(("before", "after"), self.chosen, self.names, strict=True)
            if name is not None and name not in names
        ]

    def candidates(self) -> tuple[Sequence[str], Sequence[str]]:
        old, new = (n if c is None else [c] for c, n in zip(self.chosen, self.names, strict=True))
        return old, new

    def alike(self) -> list[tuple[str, str]]:
        """The same names; or, where each side has just one, those two."""
        old, new = self.candidates()
        if len(old) == len(new) == 1:
            return [(old[0], new[0])]
        if shared := [(name, name) for name in new if name in old]:
            return shared
        raise InputError(
            f"The runs share no {self.noun}: before has {', '.join(old)}; after has "
            f"{', '.join(new)}. Choose two with {self.flags}."
        )

    def unlike(self) -> list[tuple[str, str]]:
        """Within one run: the first that is not wanted after, against each of the others."""
        old, new = self.candidates()
        first = next((name for name in old if name != self.chosen[1]), None)
        return [] if first is None else [(first, name) for name in new if name != first]

    def left_out(self, pairs: Sequence[tuple[str, str]]) -> list[Caveat]:
        if self.chosen != (None, None):
            return []
        return [
            Caveat(code="unmatched", names=(self.noun, name, side))
            for index, side in enumerate(("before", "after"))
            for name in self.names[index]
            if all(pair[index] != name for pair in pairs)
        ]


def match_arms(before: Run, after: Run, variants: Chosen, models: Chosen) -> Matched:
    """Pass one run twice to compare within it."""
    old, new = before.experiment, after.experiment
    by_variant = _Axis(
        "variant", "--before and --after", (list(old.variants), list(new.variants)), variants
    )
    labels = [model.label for model in old.models], [model.label for model in new.models]
    by_model = _Axis("model", "--before-model and --after-model", labels, models)
    if problems := by_variant.unknown() + by_model.unknown():
        raise InputError(*problems)
    if before is after:
        variant_pairs, model_pairs = _within(by_variant, by_model)
        left_out = []
    else:
        variant_pairs, model_pairs = by_variant.alike(), by_model.alike()
        left_out = by_variant.left_out(variant_pairs) + by_model.left_out(model_pairs)
    arms = [
        (Arm(before, old_variant, old_model), Arm(after, new_variant, new_model))
        for old_model, new_model in model_pairs
        for old_variant, new_variant in variant_pairs
    ]
    return Matched(arms, left_out)


def _within(variant: _Axis, model: _Axis) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """What was chosen to differ does; else the variants; else the models; else nothing."""
    variants_differ, models_differ = (axis.chosen[0] != axis.chosen[1] for axis in (variant, model))
    if not variants_differ and not models_differ:
        variants_differ = bool(variant.unlike())
        models_differ = not variants_differ and bool(model.unlike())
    return (
        (variants_differ and variant.unlike()) or variant.alike(),
        (models_differ and model.unlike()) or model.alike(),
    )
