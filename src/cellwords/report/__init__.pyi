from .exports import export_geojson as export_geojson
from .pages import as_html as as_html
from .pages import write_report as write_report
