"""What a user must know before selling a performance."""

from collections.abc import Mapping

from agogic.predictive.manifest import About

OPEN_PROFILE = "commercial"


def licence_notices(models: Mapping[str, About]) -> list[str]:
    """A line for each of these models, by name, whose licence does not allow commercial use."""
    remedy = f"--profile {OPEN_PROFILE} plays only models that allow it."
    return [
        f"The model {name} is {about.licence}: not for commercial use. {remedy}"
        if about.non_commercial
        else f"The model {name} has an unknown licence, which may forbid commercial use. {remedy}"
        for name, about in models.items()
        if about.non_commercial or about.licence_unknown
    ]
