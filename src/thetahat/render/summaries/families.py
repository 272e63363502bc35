"""A family's declaration, for a reader."""

from collections.abc import Mapping

from thetahat.families.family import Family
from thetahat.render.summaries.fit import model_facts
from thetahat.render.summary import Summary
from thetahat.render.words import listed


def family_summary(family: Family) -> Summary:
    facts = [("About", family.about.summary), *model_facts(family)]
    facts.append(("Parameters", ", ".join(f"{name} in {domain}" for name, domain in family.params.items())))
    needs = f", if {family.mean_needs}" if family.mean_needs else ""
    if family.mean and len(family.mean) < 80:
        facts.append(("Mean", family.mean + needs))
    if family.needs_trials or family.exposed:
        facts.append(
            ("Takes", "trials" if family.needs_trials else f"exposure, which multiplies {listed(family.exposed)}")
        )
    if limits := [limit for limit in family.relations.limits if isinstance(limit.family, str)]:
        facts.append(
            ("Tends to", ", ".join(f"{each.family}{' (when truncated below)' * each.truncated}" for each in limits))
        )
    if family.regress or (family.parts and family.main):
        facts.append(("Regression", f"a formula drives {listed(family.main)}"))
    facts += [
        (label, foreign_call(*call)) for label, call in (("SciPy", family.about.scipy), ("R", family.about.r)) if call
    ]
    return Summary(repr(family), facts)


def foreign_call(name: str, arguments: Mapping[str, str]) -> str:
    return f"{name}({', '.join(f'{key}={formula}' for key, formula in arguments.items())})"
