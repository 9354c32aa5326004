"""The conjugate model through plain.stan. The analysis option `fault` plants a bug in it."""

from typing import Literal

from conjugate import simulate

from valcard import HierarchicalModel, Parameter


class Options(HierarchicalModel.Options):
    fault: Literal["none", "drops_jacobian", "ignores_data"] = "none"


class Plain(HierarchicalModel):
    Options = Options

    def constants(self, analysis):
        return {fault: analysis["fault"] == fault for fault in ("drops_jacobian", "ignores_data")}


model = Plain(
    name="normal model",
    parameters=[Parameter("mean", prior="normal(0, 2)", sd_prior="gamma(2, 4)")],
    simulate=simulate,
    stan="plain.stan",
)
