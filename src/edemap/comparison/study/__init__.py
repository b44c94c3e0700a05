"""Change in every eye of a study."""

from edemap.comparison.study.api import Study, compare_study

__all__ = ["Study", "compare_study"]
