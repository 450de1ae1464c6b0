"""Both jobs on the built-in samples, and on the user's image if there is one. `scripts/demo` runs this."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from skimage.data import immunohistochemistry

import cellwords as cw
from cellwords.analysis.pictures import montage
from cellwords.analysis.result import AnyResult
from cellwords.cli.terminal import reporting
from cellwords.formats.writing import write_png
from cellwords.plugin.launch import open_viewer, run
from cellwords.report.exports import export_table
from cellwords.report.pages import write_report
from cellwords.report.pictures import marked_view
from cellwords.slide.opening import as_slide


def main(
    image: Annotated[Path | None, typer.Argument(help="Your own H&E or IHC image, or slide.")] = None,
    pixel_size: Annotated[float | None, typer.Option(help="Its µm per pixel, unless it states them.")] = None,
    out: Path = Path("demo-output"),
    on_screen: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    with reporting():
        own = cw.open_slide(image, pixel_size) if image else None
        if not on_screen:
            write_folder(own, out)
            return
        show_in_napari(own)
    run()


def is_he(slide: cw.Slide) -> bool:
    return cw.Normalizer("spcn").plan(slide).source.stains == "he"


def write_folder(own: cw.Slide | None, out: Path) -> None:
    he, ihc = cw.samples.synthetic_he(), cw.samples.synthetic_ihc()
    slides = {"synthetic-he": as_slide(he.image, he.pixel_size), "synthetic-ihc": as_slide(ihc.image, ihc.pixel_size)}
    slides |= {"real-ihc": as_slide(immunohistochemistry())} | ({"yours": own} if own else {})
    for name, slide in slides.items():
        small = slide.thumbnail(1500)
        write_png(out / f"{name}.before-and-after.png", montage([small, cw.normalize(small)], 2, gap=8))
        if slide.pixel_size:
            result: AnyResult = cw.detect_mitoses(slide) if is_he(slide) else cw.score_ihc(slide, marker="er")
            export_table(result, out / f"{name}.{result.analysis.table}.csv")
            write_png(out / f"{name}.{result.analysis.table}.png", marked_view(slide, result))
            write_report(result, slide, out / f"{name}.{result.analysis.table}.html")
            typer.echo(f"{name}: " + "; ".join(" ".join(line) for line in result.headlines()))
    if own and not own.pixel_size:
        typer.echo("Your image was only normalised. To count or score it, give --pixel-size.")
    typer.echo(
        f"The synthetic H&E field has {len(he.points)} mitoses; the synthetic IHC field is Allred 6, H-score 80."
    )
    typer.echo(f"Pictures, tables and reports are in {out}")


def show_in_napari(own: cw.Slide | None) -> None:
    from cellwords.plugin.layers import slide_layer

    viewer = open_viewer([])

    def add(slide: cw.Slide, name: str, corner: tuple[int, int]) -> None:
        # In pixels, since napari warns when some layers have a unit and others none.
        data, options, _ = slide_layer(replace(slide, pixel_size=None), name)
        options["metadata"]["pixel_size"] = slide.pixel_size
        return viewer.add_image(data, translate=corner, **options)

    he, ihc = cw.samples.synthetic_he(), cw.samples.synthetic_ihc()
    real = add(as_slide(immunohistochemistry()), "real IHC", (1080, 0))
    cw.plugin.normalize(real).translate = (1080, 560)
    cw.plugin.score_ihc(add(as_slide(ihc.image, ihc.pixel_size), "synthetic IHC", (0, 1330)), marker="er")
    cw.plugin.detect_mitoses(add(as_slide(he.image, he.pixel_size), "synthetic H&E", (0, 0)))
    if own:
        layer = add(own, "yours", (1650, 0))
        cw.plugin.normalize(layer).translate = (1650, own.shape[1] + 50)
        if own.pixel_size:
            cw.plugin.detect_mitoses(layer) if is_he(own) else cw.plugin.score_ihc(layer, marker="er")
    viewer.reset_view()


if __name__ == "__main__":
    typer.run(main)
