"""The figures of skill, and the verdict that they support."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from .folds import FEWEST_GROUPS, Groups
from .held_out import DEPTH, NEAREST, HeldOut
from .ranks import Estimate, Ranks

LEAST_USEFUL_AUC = 0.55  # a score that is nearly all ties has a narrow interval, which can clear 0.5 by a hair


@dataclass(frozen=True)
class Rival:
    """A rule that needs no model. `lead` is the model's AUC less the rival's."""

    ranks: Ranks
    lead: Estimate


@dataclass(frozen=True)
class Skill:
    """How a score ranks deposits. `parts` holds the same for parts of the ground, such as that under cover.

    In a held-out test `ranks` are among ground as far from the training labels as the hidden ore, which is the fair
    test against chance, and `whole` among all the ground.
    """

    ranks: Ranks
    prevalence: float
    auc: Estimate
    pr_auc: Estimate
    rivals: dict[str, Rival] = field(default_factory=dict)
    parts: dict[str, Ranks] = field(default_factory=dict)
    whole: Ranks | None = None

    @property
    def searched(self) -> Ranks:
        """Ranks over the whole map, which is what a user searches."""
        return self.whole or self.ranks

    @classmethod
    def of(
        cls,
        ranks: Ranks,
        prevalence: float,
        rivals: dict[str, Rival] | None = None,
        parts: dict[str, Ranks] | None = None,
    ) -> "Skill":
        return cls(
            ranks, prevalence, ranks.auc_estimate(), ranks.precision_estimate(prevalence), rivals or {}, parts or {}
        )


@dataclass(frozen=True)
class Verdict:
    headline: str
    details: Sequence[str] = ()
    tone: Literal["good", "fair", "poor", "plain"] = "plain"


NOT_MEASURED = Verdict("Skill was not measured, so nothing shows that this map can find a deposit it was not given.")


def measure(
    held_out: HeldOut, rivals: dict[str, HeldOut], covered: tuple[np.ndarray, np.ndarray] | None = None
) -> Skill:
    """Pool the folds. `covered` flags the labels' rows and the yardstick's cells that are under cover."""
    ground, own = held_out.ground, held_out.ranks()
    compared = {name: Rival(each.ranks(), own.lead_over(each.ranks())) for name, each in rivals.items()}
    whole = held_out.ranks(whole=True)
    parts = {"This map, with the ground near known ore too": whole}
    if covered is not None:
        for name, rows, cells in (("Under cover", *covered), ("Exposed", ~covered[0], ~covered[1])):
            if cells.any():
                parts[name] = held_out.ranks(rows, cells)
    if (among_barren := held_out.ranks_among_barren()) is not None:
        parts["Among barren samples only"] = among_barren
    return replace(Skill.of(own, len(ground.labels.known) / max(ground.cells, 1), compared, parts), whole=whole)


def too_few_groups(count: int, groups: Groups) -> Verdict:
    kind = groups.kind if count != 1 else groups.kind.removesuffix("s")
    cause = f"The known ore forms {count} independent {kind}, and a test needs at least {FEWEST_GROUPS}."
    if count >= FEWEST_GROUPS:
        cause = f"The {count} {kind} with ore lie so close together that hiding one leaves nothing to learn from."
    return Verdict("Skill cannot be estimated. Treat this map as an untested idea.", [cause], "poor")


def judge(skill: Skill, subject: str, ore: str, caveats: Sequence[str] = ()) -> Verdict:
    """`subject` is what was tested, as in "The model", and `ore` what it was tested on, as in "hidden deposits"."""
    auc, top = skill.auc, skill.ranks.captured([0.1])[0]
    interval = "" if np.isnan(auc.low) else f", 95% interval {auc.low:.2f} to {auc.high:.2f}"
    where = "Away from the ore that it was shown, the" if skill.whole else "The"
    details = [
        f"{where} best 10% of the ground holds {top:.0%} of the {ore}, and on average {1 - auc.value:.0%} of the "
        f"ground ranks higher (AUC {auc.value:.2f}{interval}; chance is 0.50)."
    ]
    if whole := skill.whole:
        details.append(
            f"Over the whole map, with the ground near known ore, the best 10% holds {whole.captured([0.1])[0]:.0%} "
            f"(AUC {whole.auc:.2f})."
        )
    habits = {NEAREST: "looking next to known deposits", DEPTH: "looking at the depth of the known ore"}
    for name, rival in skill.rivals.items():
        beside = f", against its {auc.value:.2f}" * bool(skill.whole)
        details.append(f"Simply {habits[name]} gives an AUC of {rival.ranks.auc:.2f}{beside}.")
    details += caveats
    if np.isnan(auc.low):
        return Verdict(
            f"Skill cannot be estimated from fewer than {FEWEST_GROUPS} independent groups.", details, "poor"
        )
    if auc.low <= 0.5 or auc.value < LEAST_USEFUL_AUC:
        how = "no better than chance" if auc.value < 0.6 else "no better than chance, as far as these deposits can show"
        return Verdict(f"{subject} is {how}. Do not drill on this map alone.", details, "poor")
    for name, rival in sorted(skill.rivals.items(), key=lambda item: item[1].lead.value):
        if rival.lead.low <= 0:
            how = "no better" if rival.lead.value <= 0 else "not clearly better"
            return Verdict(f"{subject} beats chance, but is {how} than {habits[name]}.", details, "fair")
    headline = f"{subject} finds {ore} better than chance" + f" and than {habits[NEAREST]}" * bool(skill.rivals)
    if caveats:
        return Verdict(f"{headline}, but this was not a blind test.", details, "fair")
    return Verdict(f"{headline}.", details, "good")
