from typing import Any

import click

import thetahat as th
from thetahat.cli import NO_ESTIMATE, answers, completion, extras
from thetahat.cli import options as shared
from thetahat.cli.files import Files, output_options, save_option
from thetahat.cli.output import Output
from thetahat.cli.predictions import add_predictions
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.inference.confidence import Confidence
from thetahat.io import File, open_table
from thetahat.likelihood.predictors.link_functions import LINK_FUNCTIONS
from thetahat.progress import stage
from thetahat.results.fit import Fit


@click.command("regress", short_help="Fit a family whose parameters depend on covariates.")
@click.argument("arguments", metavar="FAMILY FILE FORMULA", nargs=-1, shell_complete=completion.family_then_files)
@shared.family_options
@click.option("--formula", "formulas", multiple=True, metavar="NAME=FORMULA", help="For another parameter: 'sd=~age'.")
@click.option(
    "--link", type=click.Choice(list(LINK_FUNCTIONS)), help="For the main parameter, in place of its usual one."
)
@click.option("--offset", metavar="COLUMN", help="Added to the linear predictor.")
@shared.observed_options
@shared.fix_option
@shared.start_option
@click.option("--penalty", type=click.Choice(["firth"]), help="Finite estimates under separation.")
@click.option("--sandwich", is_flag=True, help="Errors that stay right if the model's variance is wrong.")
@click.option("--cluster", metavar="COLUMN", help="Sandwich errors that let rows with the same label be dependent.")
@click.option(
    "--predict",
    metavar="FILE",
    shell_complete=completion.files,
    help="Also predict for these rows. As CSV, they replace the coefficients.",
)
@answers.answer_options()
@answers.forecast_options
@extras.new_value_option
@extras.test_option
@click.option("--margins", is_flag=True, help="Also give each variable's average effect on the mean.")
@click.option("--anova", is_flag=True, help="Also test each term.")
@click.option(
    "--compare",
    multiple=True,
    metavar="[FAMILY:]FORMULA",
    help="Also rank this model by AIC, such as 'y ~ age' or 'lognormal: y ~ age'.",
)
@click.option("--check", is_flag=True, help="Also test the model's assumptions.")
@click.option("--explain", is_flag=True, help="Also show the derivation, with these numbers.")
@shared.confidence_options
@shared.format_option
@output_options
@save_option
@shared.file_options
def command(arguments: tuple[str, ...], **options: Any) -> None:
    """Fit a FAMILY to a FILE (- for standard input), with a FORMULA such as "y ~ age + C(site)".

    Each COLUMN may be a number too, which then holds for every row. With --pdf, leave FAMILY out.
    """
    calls = answers.asked(options)
    if len(arguments) != (2 if shared.is_typed(options) else 3):
        raise InputError('Give a FAMILY, a FILE and a FORMULA in quotes, as in: regress poisson visits.csv "y ~ age".')
    *name, file, formula = arguments
    family = shared.chosen_family(next(iter(name), None), options)
    reading = {name: options[name] for name in ("encoding", "missing_values", "keep_totals")}
    new_rows = options["predict"] and open_table(File(options["predict"], **reading))
    keywords = {key: options[key] for key in ("link", "offset", "penalty", "sandwich", "cluster")}
    keywords["formulas"] = shared.assignments("--formula", options["formulas"])
    keywords |= shared.data_keywords(file, options)
    files = Files(options, keywords["data"], new_rows)
    with stage("Fitting"):
        fit = th.regress(family, formula, **keywords)
    by_row = [call for call in calls if call.is_by_row(fit)]
    if (by_row or options["prediction_interval"]) and not new_rows:
        raise InputError(
            "In a regression each row has its own quantile, limits and the like; name the rows with --predict FILE."
        )
    confidence = shared.confidence_keywords(options)
    output = Output(options["form"], fit, confidence)
    if new_rows and fit.has_bounds:
        files.answers += add_predictions(output, fit, new_rows, by_row, options)
    of_fit = answers.with_fleet([call for call in calls if call not in by_row], options, new_rows)
    files.answers += answers.add_answers(output, fit, of_fit, options)
    extras.add_tests(output, files, fit, options)
    if options["margins"] and fit.has_estimate:
        margins = fit.margins(**confidence)
        output.add("margins", margins.summary, lambda: margins.to_dict()["margins"])
        files.tables += margins._summary(Confidence()).tables
    if options["anova"] and fit.has_bounds:
        anova = fit.anova()
        output.add("anova", anova.summary, anova.to_dict)
    if options["compare"]:
        ranking = th.compare([fit, *(_other_fit(text, family, keywords) for text in options["compare"])])
        output.add("comparison", ranking.summary, ranking.to_dict)
        files.tables += ranking._summary(Confidence()).tables
    if options["check"] and fit.has_estimate:
        checks = fit.check(options["seed"])
        output.add("checks", checks.summary, checks.to_dict)
    if options["explain"]:
        derivation = fit.explain()
        output.add("derivation", derivation.summary, derivation.to_dict)
    files.save(fit)
    output.show()
    click.get_current_context().exit(0 if fit.has_estimate else NO_ESTIMATE)


def _other_fit(text: str, family: Family, keywords: dict[str, Any]) -> Fit:
    """Another family has other parameters, so it takes none of the options that name them."""
    name, _, _ = text.partition("~")[0].rpartition(":")
    same_family = not name or "`" in name
    dropped = ("start",) if same_family else ("start", "formulas", "fixed", "link")
    kept = {key: value for key, value in keywords.items() if key not in dropped}
    return th.regress(family, text, **kept) if same_family else th.regress(name.strip(), text[len(name) + 1 :], **kept)
