import pytest


@pytest.fixture(autouse=True)
def in_working_folder(working_folder):
    """These tests make their files where they stand."""
