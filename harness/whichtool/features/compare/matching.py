"""Choosing which variants and models of two stored runs `diff` compares with each other."""

from collections.abc import Sequence
from dataclasses import dataclass

from whichtool.comparison.arm import Arm
from whichtool.comparison.types import Caveat
from whichtool.types.run import Run
from whichtool.util.errors import InputError, did_you_mean

ChosenNames = tuple[str | None, str | None]
"""The names that the user chose for the side before and the side after, if any."""
_NamePairs = list[tuple[str, str]]
_SIDES = ("before", "after")


@dataclass(frozen=True)
class MatchedArms:
    arms: list[tuple[Arm, Arm]]
    unmatched: list[Caveat]
    """A caveat for each variant or model that has no counterpart in the other run."""


@dataclass(frozen=True)
class _Axis:
    """Either the variants or the models of the two runs."""

    noun: str
    flags: str
    """The command-line flags that choose among the names."""
    names: tuple[Sequence[str], Sequence[str]]
    chosen: ChosenNames

    def unknown_name_problems(self) -> list[str]:
        return [
            f'The run {side} has no {self.noun} "{name}". {did_you_mean(name, names)}'
            for side, name, names in zip(_SIDES, self.chosen, self.names, strict=True)
            if name is not None and name not in names
        ]

    def candidates(self) -> list[Sequence[str]]:
        """Return for each side the name that was chosen, or else all of its names."""
        return [
            names if name is None else [name]
            for name, names in zip(self.chosen, self.names, strict=True)
        ]

    def pair_same_names(self) -> _NamePairs:
        """Pair equal names. If each side has only one candidate, pair those two."""
        old, new = self.candidates()
        if len(old) == len(new) == 1:
            return [(old[0], new[0])]
        if shared := [(name, name) for name in new if name in old]:
            return shared
        raise InputError(
            f"The runs share no {self.noun}: before has {', '.join(old)}; after has "
            f"{', '.join(new)}. Choose two with {self.flags}."
        )

    def pair_first_with_others(self) -> _NamePairs:
        """Within one run, pair the first name that was not chosen as after with each other name."""
        old, new = self.candidates()
        first = next((name for name in old if name != self.chosen[1]), None)
        return [] if first is None else [(first, name) for name in new if name != first]

    def unmatched(self, pairs: _NamePairs) -> list[Caveat]:
        """List the names that are in no pair, unless the user chose what to compare."""
        if self.chosen != (None, None):
            return []
        return [
            Caveat(code="unmatched", names=(self.noun, name, side))
            for index, side in enumerate(_SIDES)
            for name in self.names[index]
            if all(pair[index] != name for pair in pairs)
        ]


def match_arms(before: Run, after: Run, variants: ChosenNames, models: ChosenNames) -> MatchedArms:
    """Pair the variants and models of two runs. Pass one run twice to compare within it."""
    old, new = before.experiment, after.experiment
    variant_names = list(old.variants), list(new.variants)
    model_labels = [model.label for model in old.models], [model.label for model in new.models]
    variant_axis = _Axis("variant", "--before and --after", variant_names, variants)
    model_axis = _Axis("model", "--before-model and --after-model", model_labels, models)
    if problems := variant_axis.unknown_name_problems() + model_axis.unknown_name_problems():
        raise InputError(*problems)
    if before is after:
        variant_pairs, model_pairs = _pairs_within_run(variant_axis, model_axis)
        unmatched = []
    else:
        variant_pairs, model_pairs = variant_axis.pair_same_names(), model_axis.pair_same_names()
        unmatched = variant_axis.unmatched(variant_pairs) + model_axis.unmatched(model_pairs)
    arms = [
        (Arm(before, old_variant, old_model), Arm(after, new_variant, new_model))
        for old_model, new_model in model_pairs
        for old_variant, new_variant in variant_pairs
    ]
    return MatchedArms(arms, unmatched)


def _pairs_within_run(variants: _Axis, models: _Axis) -> tuple[_NamePairs, _NamePairs]:
    """The sides differ in what the user chose; otherwise in the variant, or else in the model."""
    variants_differ, models_differ = (
        axis.chosen[0] != axis.chosen[1] for axis in (variants, models)
    )
    if not variants_differ and not models_differ:
        variants_differ = bool(variants.pair_first_with_others())
        models_differ = not variants_differ
    variant_pairs = variants.pair_first_with_others() if variants_differ else []
    model_pairs = models.pair_first_with_others() if models_differ else []
    return variant_pairs or variants.pair_same_names(), model_pairs or models.pair_same_names()
