"""A result's figures in words, for panels and pages alike."""

from cellwords.analysis.result import AnyResult, Headlines


def headlines(result: AnyResult) -> Headlines:
    return result.headlines()
