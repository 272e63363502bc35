"""One row's likelihood as expressions: a family, with a part for each parameter.

A parameter is known (one number, or a column), or else a link of a *variable*. The variable is one coordinate of the
search or, if the parameter is *driven* by a linear formula, that row's predictor. A parameter with a nonlinear formula
is a *curve* in its coefficients, each of which is a variable.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache, partial

import numpy as np

from thetahat.data.design.curve import Curve
from thetahat.data.design.recipes import NO_DESIGNS, Designs
from thetahat.data.sample import Known, Sample
from thetahat.families.domain import parse_domain
from thetahat.families.family import SIZES, Family
from thetahat.likelihood.links import Link, kept_inside
from thetahat.likelihood.predictors.link_functions import link_function
from thetahat.likelihood.predictors.nonlinear import CurveFunction
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.nondifferentiable import Nondifferentiable
from thetahat.symbolic.algebra import Expr, atoms, lift, symbol
from thetahat.symbolic.calculus import separated
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.functions import log, power
from thetahat.symbolic.shape import crossing

Bounded = frozenset[tuple[str, int]]  # the parameters that the sample bounds, each with the side: 0 below, 1 above
Driven = tuple[tuple[str, str | Curve | None], ...]  # each parameter that has a formula, with its link or its curve
LINE = parse_domain("(-inf, inf)")


class Model:
    """It holds no numbers, so `model_for` makes each once, and what is compiled from it is kept."""

    def __init__(
        self, family: Family, scalars: tuple[str, ...], columns: tuple[str, ...], bounds: Bounded, formulas: Driven
    ) -> None:
        """`scalars` and `columns` name what is known: the trials, the sizes, the cause and the fixed parameters."""
        self.family, self.scalars, self.columns, self.bounds = family, scalars, columns, bounds
        self._formulas, domains = formulas, family.domains
        self.curves = {name: CurveFunction(c, domains[name]) for name, c in formulas if isinstance(c, Curve)}
        self.link_functions = {n: link_function(domains[n], c) for n, c in formulas if not isinstance(c, Curve)}
        self.driven = frozenset(self.link_functions)
        self.link_functions |= {name: curve.link for name, curve in self.curves.items()}
        self.links: list[Link] = []
        for name, domain in domains.items():
            if name in self.curves:
                self.links += [Link(each, LINE) for each in self.curves[name].coefficients]
            elif name not in scalars and name not in columns:
                bounded = (name, 0) in bounds, (name, 1) in bounds
                link = Link(name, domain, bounded, name in (family.periodic, *family.cuts))
                if family.hints is None and link.closed_sides and not any(bounded) and name not in self.driven:
                    link = kept_inside(link, partial(_log_density_in, family, name))
                self.links.append(link)
        self.links = list(dict.fromkeys(self.links))  # two curves may share a coefficient
        self.free = [link.name for link in self.links]
        self.variables = [link.variable for link in self.links]
        self.constants = [name for link in self.links for name in link.constants] + list(scalars)
        self.sizes = [size for size in SIZES if size in scalars or size in columns]
        self.covariates = {name: key for each in self.curves.values() for name, key in each.covariates.items()}
        self.inputs = [*columns, *self.covariates]  # the symbols that vary by row, apart from the response
        predictors = {link.name: symbol(link.variable) for link in self.links if link.name in self.driven}
        self.params = self.parameters(predictors, any_rows=False)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[object, ...]]:
        return _model, (self.family, self.scalars, self.columns, self.bounds, self._formulas)

    def inputs_of(self, sample: Sample) -> list[np.ndarray]:
        return [sample.known[name] for name in self.columns] + [sample.covariates[k] for k in self.covariates.values()]

    def parameters(self, predictors: Mapping[str, Expr], any_rows: bool = True) -> dict[str, Expr]:
        """Each parameter, given these predictors of the driven ones: for any rows, or just for the fitted ones."""
        linked = {link.name: link.expression() for link in self.links}
        linked |= {name: self.link_functions[name].expression(each) for name, each in predictors.items()}
        linked |= {name: each.expression(linked, each.unguarded and not any_rows) for name, each in self.curves.items()}
        return {name: linked.get(name, known) for name, known in self.family.symbols.items()}

    def scaled(self, params: Mapping[str, Expr], sizes: Collection[str]) -> dict[str, Expr]:
        """As a row with these sizes has them. A mapping gives each size an expression in place of its symbol."""
        scaled = dict(params)
        for size in sizes:
            times = sizes[size] if isinstance(sizes, Mapping) else symbol(size, positive=True)
            scaled |= {name: scaled[name] * power(times, lift(n)) for name, n in self.family.scaling[size].items()}
        return scaled

    @cached_property
    def by_row(self) -> dict[str, Expr]:
        """The parameters as one row has them."""
        params = self.params | {"cause": symbol("cause")} if "cause" in self.columns else self.params
        return self.scaled(params, self.sizes)

    @cached_property
    def log_slack(self) -> Expr:
        """The sum of the logarithms of a row's distances from the closed ends that its formulas could pass."""
        total = Expr()
        for name, function in self.link_functions.items():
            domain, (least, most) = self.family.domains[name], function.reach
            if domain.closed[0] and least < domain.low:
                total += log(self.params[name] - domain.low)
            if domain.closed[1] and most > domain.high:
                total += log(domain.high - self.params[name])
        return total

    @cached_property
    def log_density(self) -> Expr:
        return self.family.expressions.log_density(self.by_row, self.family.observed())

    @cached_property
    def compared(self) -> frozenset[str]:
        """The symbols in comparisons such as `theta == 0`, at which the formula may jump."""
        return frozenset().union(*(atom.symbols for atom in atoms([self.log_density]) if atom.op == "exactly"))

    @cached_property
    def sufficient(self) -> Expr | None:
        """The log-density in a form whose sums over rows are sufficient statistics, if it has one."""
        if self._formulas:
            return None
        density = self.family.expressions.log_density(self.by_row, self.family.observed(), textbook=True)
        return separated(density, frozenset(["x", *self.columns]), frozenset(self.variables))

    @cached_property
    def nondifferentiable(self) -> Nondifferentiable:
        """Surely where the density has such a point, as the Laplace's peak; possibly where an end passes a row."""
        surely = sorted(map(self.free.index, self.breakpoint_movers))
        bounded = [i for i, link in enumerate(self.links) if any(link.bounded) and i not in surely]
        return Nondifferentiable(surely, surely + bounded)

    @cached_property
    def breakpoint_movers(self) -> dict[str, JetFunction | None]:
        """For each non-differentiable point of the density, the parameter that moves it. With it comes the function
        (x, *parameters) that gives its value when the point is at x, or None if that value is x itself."""
        family, symbols = self.family, self.family.symbols
        found: dict[str, JetFunction | None] = {}
        for place in family.expressions.corners:
            # In abs((x - loc) / scale) only the location moves it.
            if movers := [name for name in self.free if name in place.symbols]:
                name = min(movers, key=lambda name: family.domains[name].low > -np.inf)
                value = None if place.terms == symbols[name].terms else crossing(place - family.observed(), name)
                found[name] = None if value is None else elementwise([value], ["x", *symbols])
        return found


def _log_density_in(family: Family, name: str, value: Expr) -> Expr:
    return family.expressions.log_formula(family.symbols | {name: value}, family.observed())


@lru_cache(maxsize=512)
def _model(
    family: Family, scalars: tuple[str, ...], columns: tuple[str, ...], bounds: Bounded, formulas: Driven
) -> Model:
    return Model(family, scalars, columns, bounds, formulas)


def model_for(
    family: Family, known: Known, bounds: Collection[tuple[str, int]] = (), designs: Designs = NO_DESIGNS
) -> Model:
    scalars = tuple(name for name, value in known.items() if not np.ndim(value)) if known else ()
    columns = tuple(name for name in known if name not in scalars) if known else ()
    formulas = tuple((name, each if isinstance(each, Curve) else each.link) for name, each in designs.items())
    return _model(family, scalars, columns, frozenset(bounds), formulas)
