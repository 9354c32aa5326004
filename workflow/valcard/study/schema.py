"""What a study file may say. Every default lives here or in a model's analysis options."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from valcard import limits
from valcard.errors import InputError, suggest

type Stage = Literal["recovery", "calibration", "prior", "null_effects"]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _fold_case(value: Any) -> Any:
    return value.casefold() if isinstance(value, str) else value


def _check_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("a name is used in formulas, so write it with letters, digits and _ only")
    return name


Folded = BeforeValidator(_fold_case)
OneOrMore = BeforeValidator(_as_list)
Name = Annotated[str, AfterValidator(_check_name)]
Share = Annotated[float, Field(gt=0, lt=1)]
Unit = Annotated[Literal["subject", "item"], Folded]


class Section(BaseModel):
    """A mapping in a study file, where an unknown key is an error and an empty one is absent."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = {}
        for key, value in given.items():
            name = key if key in cls.model_fields else str(key).casefold()
            if name not in cls.model_fields:
                cure = suggest(name, cls.model_fields)
                raise _BadKeyError(str(key), f"is not a known key here. {cure}")
            if name in known:
                raise _BadKeyError(str(key), "is given twice. Remove one.")
            known[name] = value
        return {key: value for key, value in known.items() if value is not None}

    @classmethod
    def read(cls, given: Any, *place: str) -> Self:
        """Validates what the study file holds at `place`, raising InputError at the first fault."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise _explain(error.errors()[0], place) from None


class _BadKeyError(ValueError):
    def __init__(self, key: str, fault: str) -> None:
        super().__init__(f"'{key}' {fault}")
        self.key = key


def _explain(fault: Any, place: tuple[str, ...]) -> InputError:
    where = (*place, *(key for key in fault["loc"] if key != "[key]"))
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, _BadKeyError):
        return InputError(str(cause), (*where, cause.key))
    if cause is not None:
        return InputError(f"{cause}.", where)
    if fault["type"] == "missing":
        return InputError("this key is required. Add it.", where)
    if fault["type"] in ("model_type", "dict_type"):
        return InputError(f"found {fault['input']!r:.60}. Write `key: value` pairs here.", where)
    wanted = fault["msg"].replace("Input should", "It should")
    return InputError(f"found {fault['input']!r:.60}. {wanted}.", where)


class Factor(Section):
    levels: tuple[str, ...] = Field(min_length=2)
    """The names of the levels. With two, the first is coded -0.5 and the second +0.5."""
    between: Unit | None = None
    """Each subject, or each item, has one level only. Left out, the factor is within both."""
    counterbalanced: bool = False
    """Each subject meets each item once, and the levels rotate over lists."""
    shares: dict[str, Annotated[float, Field(gt=0)]] = {}
    """Relative group sizes of a between factor, by level. A level left out has 1."""
    contrasts: Annotated[
        Literal["deviation", "treatment", "sum", "helmert", "successive"], Folded
    ] = "deviation"
    """What the effects compare."""
    codes: dict[Name, dict[str, float]] = {}
    """Contrast codes of your own, as `name: {level: code}`, one fewer than there are levels."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.levels)) < len(self.levels):
            raise ValueError("two levels have the same name. Rename one")
        if self.between and self.counterbalanced:
            raise ValueError("a factor is either `between` or `counterbalanced`. Remove one")
        if self.shares and not self.between:
            raise ValueError("`shares` sets group sizes, so it needs `between`")
        for level in (*self.shares, *(level for code in self.codes.values() for level in code)):
            if level not in self.levels:
                raise ValueError(f"'{level}' is not a level. {suggest(level, self.levels)[:-1]}")
        return self


class Covariate(Section):
    mean: float = 0.0
    """The mean of the normal distribution that each replication draws it from."""
    sd: float = Field(1.0, gt=0)
    """The SD of that distribution."""
    between: Unit | None = None
    """One value per subject, or per item. Left out, one per trial."""


class Design(Section):
    subjects: int = Field(ge=2, le=limits.SUBJECTS)
    """Subjects in total."""
    items: int | None = Field(None, ge=2, le=limits.ITEMS)
    """Items in total, crossed with subjects. Mixed models only."""
    trials: int = Field(1, ge=1, le=limits.ROWS)
    """Trials per subject and condition, and per item if there are items."""
    missing: float = Field(0.0, ge=0, lt=1)
    """The share of trials lost at random."""
    factors: dict[Name, Factor] = {}
    """The factors, by name."""
    covariates: dict[Name, Covariate] = {}
    """Numeric predictors, by name. Mixed models only."""


class Variation(Section):
    sd: dict[str, Annotated[float, Field(ge=0)]] = {}
    """SDs on the link scale, by term. One left out is 0."""
    correlation: dict[str, Annotated[float, Field(ge=-1, le=1)]] = {}
    """Correlations, by pair `a~b`. One left out is 0."""


class Residual(Section):
    sd: float = Field(gt=0)
    """The SD of trials around their expected value. Gaussian responses only."""


class Truth(Section):
    population: dict[str, float] = {}
    """Means (natural scale; logits for a binomial intercept) and effects (link scale), by term."""
    cell_means: dict[str, float] = {}
    """Instead of factor effects: each cell's mean, or probability, keyed `level:level`."""
    subject: Variation = Variation()
    """How subjects differ."""
    item: Variation = Variation()
    """How items differ."""
    residual: Residual | None = None
    """Trial-to-trial noise."""


class Priors(Section):
    population: dict[str, str] = {}
    """Priors of means and effects on the link scale, by term, such as `normal(0, 1)`."""
    sd: dict[str, str] = {}
    """Priors of between-subject SDs, by term. They are cut off at 0."""
    correlation: str | None = None
    """The prior of the correlation matrix, such as `lkj(2)`."""


class Sampler(Section):
    chains: int = Field(4, ge=2, le=64)
    """Markov chains per fit."""
    warmup: int | None = Field(None, ge=10, le=100_000)
    """Warm-up iterations per chain. Left out, the model chooses."""
    draws: int | None = Field(None, ge=50, le=100_000)
    """Kept draws per chain. Left out, the model chooses."""
    attempts: int = Field(3, ge=1, le=5)
    """A fit that misses the gate is rerun on the same data with more effort, up to this often."""


class Calibration(Section):
    simulations: int = Field(100, ge=1, le=limits.CELLS)
    """Data sets drawn from the prior."""
    subjects: int = Field(20, ge=2, le=limits.SUBJECTS)
    """Subjects in each. The prior check uses the same design."""
    trials: int = Field(50, ge=1, le=limits.ROWS)
    """Trials per subject and condition in each."""
    prior_simulations: int = Field(1000, ge=1, le=limits.CELLS)
    """Data sets that the prior check draws. They are not fitted."""
    priors: Priors = Priors()
    """Priors for calibration alone, laid over the study's and the model's narrower defaults."""


class Uncertain(Section):
    estimate: float
    """The effect as a pilot estimated it."""
    se: float = Field(gt=0)
    """Its standard error."""


class Targets(Section):
    power: Share = 0.8
    """The power that a design must reach."""
    r: Annotated[tuple[Share, ...], OneOrMore] = Field((0.8, 0.7, 0.9), min_length=1)
    """Correlations of subjects' estimates with the truth to answer for. The first leads."""
    width: Annotated[float, Field(gt=0)] | dict[str, Annotated[float, Field(gt=0)]] | None = None
    """The widest acceptable 95% interval of population terms: one number, or one by term."""
    alpha: Share = 0.05
    """The significance level."""
    assurance: dict[str, Uncertain] = {}
    """By swept effect: the uncertainty to average its power over."""


class Criteria(Section):
    computation: Share = 0.95
    """The lowest acceptable share of converged fits."""
    coverage: Share = 0.925
    """The lowest acceptable coverage of 95% intervals."""
    false_positives: float = Field(1.5, ge=1)
    """The highest acceptable false-positive rate, as a multiple of alpha."""
    prior: Share = 0.1
    """The highest acceptable share of prior-simulated subjects outside the plausible range."""
    contraction: Share = 0.2
    """The lowest acceptable contraction at the largest design."""
    z: float = Field(2.0, gt=0)
    """The largest acceptable mean z score at the largest design."""
    tradeoff: Share = 0.95
    """The largest acceptable posterior correlation between two population parameters."""


class Settings(Section):
    """All of a study file but `design` and `truth`, which are read once per design."""

    title: str = ""
    """Shown at the top of the card. Left out, the study's name."""
    model: str
    """`ezdm`, `mixed`, or the path of a Python file, relative to the study file."""
    family: Annotated[Literal["gaussian", "binomial"], Folded] = "gaussian"
    """The response distribution of a mixed model."""
    response: Name = "y"
    """The name of a mixed model's response column."""
    seed: int = Field(1, ge=0)
    """Decides every random number, together with each cell's identity."""
    replications: int = Field(100, ge=1, le=limits.CELLS)
    """Data sets per design."""
    stages: Annotated[tuple[Annotated[Stage, Folded], ...], OneOrMore] | None = None
    """The stages to run. Left out, all that apply to the model and design."""
    analyses: dict[str, dict[str, Any] | None] = {}
    """How the data are fitted, by name. The card judges the first. Left out, the maximal model."""
    priors: Priors = Priors()
    """Priors of a Bayesian model, laid over its defaults."""
    sampler: Sampler = Sampler()
    """Sampler settings of a Bayesian model."""
    calibration: Calibration = Calibration()
    """The calibration stage of a Bayesian model."""
    targets: Targets = Targets()
    """What the study should achieve. Changing these refits nothing."""
    criteria: Criteria = Criteria()
    """The tolerances of the checks. Changing these refits nothing."""
    keep_draws: bool = False
    """Store every fit's raw draws beside its cell."""


class Point(Section):
    """One design of the grid. In the file, any number in here may be a list."""

    design: Design
    """The sizes and factors of the planned experiment."""
    truth: Truth
    """The values that data are simulated from."""


class StudyFile(Point, Settings):
    """A valcard study."""
