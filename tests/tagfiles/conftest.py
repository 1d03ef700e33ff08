import pytest


@pytest.fixture(autouse=True)
def in_working_folder(working_folder, no_workers):
    """These tests make their files where they stand."""
