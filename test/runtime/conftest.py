import pytest
from drawn_scenes import by_colour
from films import Film


@pytest.fixture(scope="session")
def new_model(household):
    return by_colour(household)


@pytest.fixture
def film(new_model):
    return Film(new_model())


@pytest.fixture(params=["colour", "depth"])
def either(new_model, request):
    return Film(new_model(), request.param == "depth")
