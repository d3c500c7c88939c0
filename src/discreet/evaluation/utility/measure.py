"""The utility checks, with their words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from discreet.evaluation.comparison import Comparison
from discreet.evaluation.judging import MeasuredGap, Test
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.utility.factors import RatingFactor, rating_factors
from discreet.evaluation.utility.pricing import ClaimsExperience, Rate, price_levels
from discreet.evaluation.utility.tail import ExcessLayer, LargeLosses, TailQuantile, measure_tail
from discreet.evaluation.utility.task import choose_features, task_for
from discreet.evaluation.utility.tstr import Prediction, measure_loss, pool_predictions, predict
from discreet.model.checks import Claim


@dataclass(frozen=True)
class Pricing:
    rates: tuple[Rate, ...]
    per: str
    """The unit of exposure."""
    factors_of: str
    """The rate that the factors are measured on."""
    factors: tuple[RatingFactor, ...]
    tail: tuple[TailQuantile, ...]
    layers: tuple[ExcessLayer, ...]


@dataclass(frozen=True)
class Utility:
    prediction: Prediction | None
    pricing: Pricing | None


def measure_utility(
    whole: Comparison, folds: Sequence[Comparison], options: EvaluationOptions
) -> tuple[Utility, list[Test]]:
    """Price levels come from the `whole` tables, and models from samples of the `folds`."""
    pricing, levels, large_losses = _price(whole, folds[0], options)
    prediction, why_not = _predict(folds, options)
    tests = [
        Test(
            "Train on synthetic, test on real",
            "utility",
            [measure_loss(model, prediction, options) for model in prediction.models] if prediction else [],
            claim=Claim(
                "a model fitted to these rows works nearly as well on real people",
                "a model fitted to these rows works much worse on real people",
            ),
            sentence="On the holdout, {subject} is {value} if trained on synthetic rows, and {reference} if on real.",
            remedy="Synthesise {columns} after its predictors and from all of them, with a finer model.",
            if_empty=why_not,
            is_required=options.target is not None,
        ),
        Test(
            "Price level",
            "utility",
            levels,
            claim=Claim(
                "the overall level of claims is near the real one",
                "the overall level of claims is far from the real one",
            ),
            sentence="The synthetic {subject} is {value} of the real one.",
            remedy="Keep the share of zeros and the tail of {columns}, or tell the recipient the true level.",
            if_empty="The real table has no claims." if pricing else "No claim count or cost was named.",
        ),
        Test(
            "Large losses",
            "utility",
            large_losses,
            claim=Claim(
                "large losses are about as large and as frequent as the real ones",
                "large losses are unlike the real ones",
            ),
            sentence="The synthetic {subject} is {value} of the real one.",
            remedy="Draw the largest values of {columns} from a fitted heavy tail, and do not cap them.",
            if_empty="Too few people have a cost." if options.cost else "No cost was named.",
        ),
    ]
    return Utility(prediction, pricing), tests


def _predict(folds: Sequence[Comparison], options: EvaluationOptions) -> tuple[Prediction | None, str]:
    name = options.target or options.claims or options.cost
    if name is None:
        return None, "No target was named."
    tasks = [task_for(fold.columns[name]) for fold in folds]
    features, stating = choose_features(folds[0], options, folds[0].columns[name])
    if not features:
        return None, f"There is no column to predict {name} from."
    predictions = [
        prediction
        for fold, task in zip(folds, tasks, strict=True)
        if (prediction := predict(fold, task, [fold.columns[each] for each in features]))
    ]
    if not predictions:
        return None, f"Too few rows have a value of {name}, or they all have the same."
    return replace(pool_predictions(predictions), stating_target=stating), ""


def _price(
    whole: Comparison, sample: Comparison, options: EvaluationOptions
) -> tuple[Pricing | None, list[MeasuredGap], list[MeasuredGap]]:
    name = options.claims or options.cost
    if name is None:
        return None, [], []
    experience = ClaimsExperience.of(whole, options)
    rates, levels = price_levels(experience, whole, options)
    tail = LargeLosses((), (), [])
    if experience.cost is not None:
        tail = measure_tail(experience.cost, experience.exposure, whole, options)
    exposure, claims, cost = ClaimsExperience.of(sample, options)
    not_factors = {*options.outcomes, *options.sensitive} - {*options.features}
    features = choose_features(sample, options, sample.columns[name]).names
    columns = [sample.columns[each] for each in features if each not in not_factors]
    amounts = cost if claims is None else claims
    factors = () if amounts is None else rating_factors(columns, amounts, exposure, sample)
    per = f"unit of {options.exposure}" if options.exposure else "row"
    pricing = Pricing(
        rates, per, "frequency" if options.claims else "burning cost", factors, tail.quantiles, tail.layers
    )
    return pricing, levels, tail.measurements
