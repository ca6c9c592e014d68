import pytest
from dask_fits.clusters import local_client


@pytest.fixture(scope="package")
def client():
    with local_client(n_workers=2, processes=False) as client:
        yield client
