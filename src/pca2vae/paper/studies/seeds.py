"""Both of the paper's tables, fitted with several seeds."""

from pca2vae.experiments import results
from pca2vae.paper.studies import common
from pca2vae.plots import figures


def write() -> None:
    """Write seeds.csv, with each cell's mean and spread over the seeds, and seeds.png."""
    fits = common.with_table_number(common.read_fits("seeds"))
    common.write_table("seeds", common.with_paper_mse(results.over_seeds(fits, common.CELL)))
    titles = fits.table.map(
        f"Table {{}}: mean and deviation\nof {fits.seed.nunique()} seeds".format
    )
    common.write_figure("seeds", figures.errors(common.with_paper_mse(fits), titles))
