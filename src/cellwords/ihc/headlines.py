"""The figures of IHC scoring that matter, in words."""

from cellwords.analysis.result import Headlines, Summary
from cellwords.ihc.settings import MARKER_NAMES, IhcSettings


def headlines(summary: Summary, settings: IhcSettings) -> Headlines:
    marker = MARKER_NAMES.get(settings.marker or "", "DAB")
    counted = "tumour nuclei" if settings.cells == "tumour" else "nuclei of all types"
    lines = [("Counted", f"{summary['nuclei']:,} {counted}")]
    if summary["percent_positive"] is not None:
        lines.append((f"{marker} positive", _percent(summary, settings)))
    if settings.marker == "ki67":
        lines.append(("Ki-67 index", _ki67(summary)))
    elif summary.get("asco_cap"):
        lines.append((f"{marker} by ASCO/CAP", summary["asco_cap"]))
        lines.append((f"{marker} Allred", _allred(summary)))
        lines.append((f"{marker} H-score", f"{summary['h_score']:g}"))
    if summary.get("comment"):
        lines.append(("Comment", summary["comment"]))
    return lines


def _percent(summary: Summary, settings: IhcSettings) -> str:
    interval = f"{summary['percent_low']:.1f}–{summary['percent_high']:.1f}"
    covers = "with the model's error" if settings.model_error else "sampling only"
    rule = "only dark nuclei" if settings.positive_rule == "dark only" else settings.positive_rule
    return f"{summary['percent_positive']:.1f}% ({interval}, {covers}), counting {rule}"


def _ki67(summary: Summary) -> str:
    if summary["ki67_index"] is None:
        return "not given"
    hotspot = "" if summary["ki67_hotspot"] is None else f"; hotspot {summary['ki67_hotspot']:.1f}%"
    return f"{summary['ki67_index']:.1f}%, band {summary['ki67_band']}{hotspot}"


def _allred(summary: Summary) -> str:
    if summary["allred_total"] is None:
        return str(summary["allred_category"])
    return "{allred_proportion} + {allred_intensity} = {allred_total}, {allred_category}".format_map(summary)
