from typing import Any

import click

import thetahat as th
from thetahat.cli import NO_ESTIMATE, answers, completion, extras
from thetahat.cli import options as shared
from thetahat.cli.files import Files, output_options, save_option
from thetahat.cli.output import Output
from thetahat.errors import InputError
from thetahat.progress import stage
from thetahat.render.summaries.estimates import new_value_table
from thetahat.render.text import table_text


@click.command("fit", short_help="Fit a family to a sample, or to each group.")
@click.argument("name", metavar="[FAMILY]", required=False, shell_complete=completion.families)
@click.argument("file", required=False, shell_complete=completion.files)
@shared.family_options
@shared.values_options
@click.option("--by", multiple=True, metavar="COLUMN", help="Fit each group separately. Repeat it for more columns.")
@shared.observed_options
@shared.fix_option
@shared.start_option
@answers.answer_options()
@answers.forecast_options
@extras.new_value_option
@extras.test_option
@click.option("--lr-test", is_flag=True, help="With --by, also test whether one distribution serves all the groups.")
@click.option("--check", is_flag=True, help="Also test the model's assumptions.")
@click.option("--explain", is_flag=True, help="Also show the derivation, with these numbers.")
@click.option("--of", multiple=True, metavar="FORMULA", help="With --explain, derive a function's estimate too.")
@shared.confidence_options
@shared.format_option
@output_options
@save_option
@shared.file_options
def command(name: str | None, file: str | None, **options: Any) -> None:
    """Fit a FAMILY to a column of a FILE (- for standard input), or to --values.

    Each COLUMN may be a number too, which then holds for every row. With --pdf, leave FAMILY out.
    """
    calls = answers.asked(options)
    family, file = shared.family_and_file(name, file, options)
    keywords = shared.data_keywords(file, options, family)
    files = Files(options, keywords["data"])
    if options["of"] and not options["explain"]:
        raise InputError("--of adds a step to --explain. For the estimate alone, use --derived.")
    if options["by"] and options["save"]:
        raise InputError(
            "--save writes one fit, and --by makes many. Use regress with C(COLUMN), or save each in Python."
        )
    if options["by"]:
        from thetahat.cli.groups import show_groups

        show_groups(family, keywords, calls, options, files)
    if options["lr_test"]:
        raise InputError("--lr-test compares groups with their pooled fit; name them with --by COLUMN.")
    with stage("Fitting"):
        fit = th.fit(family, **keywords)
    output = Output(options["form"], fit, shared.confidence_keywords(options))
    files.answers += answers.add_answers(output, fit, answers.with_fleet(calls, options), options)
    if options["prediction_interval"] and fit.has_estimate:
        interval = fit.prediction_interval(options["level"], options["side"])
        table = new_value_table(interval, "", [""], family.discrete)
        if output.form == "csv":
            output.add_row(["new_value", None, None, *interval, interval.method])
        else:
            output.add("prediction_interval", lambda: table_text(table), lambda: extras.interval_record(interval))
        files.answers.append(table)
    extras.add_tests(output, files, fit, options)
    if options["check"] and fit.has_estimate:
        checks = fit.check(options["seed"])
        output.add("checks", checks.summary, checks.to_dict)
    if options["explain"]:
        derivation = fit.explain(options["of"])
        output.add("derivation", derivation.summary, derivation.to_dict)
    files.save(fit)
    output.show()
    click.get_current_context().exit(0 if fit.has_estimate else NO_ESTIMATE)
