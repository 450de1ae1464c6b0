"""A guard against a crash in napari's canvas.

vispy leaves a layer's vertex arrays enabled after the layer and its buffers are gone, and some
OpenGL drivers, Mesa among them, then crash in a later draw. Each draw enables what it needs, so
disabling them all is safe.
"""

from napari.components import ViewerModel
from napari.utils.events import Event

_VERTEX_ARRAYS = 16  # as many as every OpenGL has


def guard_canvas(viewer: ViewerModel) -> None:
    """Make it safe to remove layers from this viewer. Calling it again changes nothing."""
    if hasattr(viewer, "window"):
        viewer.layers.events.removed.connect(_release_vertex_arrays)


def _release_vertex_arrays(event: Event) -> None:
    from qtpy.QtWidgets import QApplication, QOpenGLWidget
    from vispy.gloo import gl

    for canvas in QApplication.allWidgets():
        if isinstance(canvas, QOpenGLWidget) and type(canvas).__module__.startswith("vispy") and canvas.isValid():
            canvas.makeCurrent()
            for index in range(_VERTEX_ARRAYS):
                gl.glDisableVertexAttribArray(index)
