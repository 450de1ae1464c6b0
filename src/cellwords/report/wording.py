"""A result's figures in words, for panels and pages alike."""

from typing import Any

from cellwords.analysis.result import Result
from cellwords.mitosis.result import MitosisResult

_NONE = "not given"


def headlines(result: Result[Any]) -> list[tuple[str, str]]:
    """The figures that matter, as (name, value)."""
    figures = result.summary
    return _mitoses(figures) if isinstance(result, MitosisResult) else _ihc(figures)


def _mitoses(s: dict[str, Any]) -> list[tuple[str, str]]:
    rate = "" if s["per_mm2"] is None else f" ({s['per_mm2']:g} per mm²)"
    lines = [("Mitoses", f"{s['mitoses']:,} in {s['tissue_mm2']:.2f} mm²{rate}")]
    for state in ("unreviewed", "reviewed"):
        if (count := s[f"hotspot_count_{state}"]) is not None:
            lines.append((f"Hotspot, {state}", f"{count} in {s['hotspot_mm2']:.2f} mm²"))
    return [*lines, ("Nottingham score", str(s["nottingham_score"] or _NONE))]


def _ihc(s: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [("Counted", f"{s['nuclei']:,} {s['counted_cells']}")]
    if s["percent_positive"] is not None:
        lines.append(
            (
                "Positive",
                f"{s['percent_positive']:.1f}% (95% CI {s['percent_low']:.1f}–{s['percent_high']:.1f})",
            )
        )
    if s["marker"] == "ki67":
        spot = "" if s["ki67_hotspot"] is None else f"; hotspot {s['ki67_hotspot']:.1f}%"
        lines.append(("Ki-67 index", _NONE if s["ki67_index"] is None else f"{s['ki67_index']:.1f}%{spot}"))
    elif s.get("asco_cap"):
        total = (
            ""
            if s["allred_total"] is None
            else f"{s['allred_proportion']} + {s['allred_intensity']} = {s['allred_total']}, "
        )
        lines += [
            ("Allred", total + s["allred_category"]),
            ("H-score", f"{s['h_score']:g}"),
            ("ASCO/CAP", s["asco_cap"]),
        ]
    return lines
