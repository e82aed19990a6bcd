"""The order in which OpenCL libraries are tried. Copies of the test driver stand in under every name."""

import pytest
from conftest import Client

ORDERS = {
    "client": ["libOpenCL.so.1", "libOpenCL.so", "libmali.so.1", "libmali.so"],
    "client_android": ["libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so", "libGLES_mali.so", "libmali.so"],
}


@pytest.fixture(autouse=True)
def _search_own_folder_first(client: Client) -> None:
    client.env["LD_LIBRARY_PATH"] = str(client.folder)


@pytest.mark.parametrize("program", ORDERS)
def test_the_first_library_with_a_device_is_taken(client: Client, program: str) -> None:
    client.program = program
    for name in ORDERS[program]:
        client.install_driver(name, "adreno-650")
    for place, name in enumerate(ORDERS[program]):
        client.install_driver(name, "mali-g610")
        assert client.run().startswith("Mali Valhall"), name
        client.install_driver(name, ["", "empty", "failing"][place % 3])
    if program == "client":
        assert client.run().startswith("CPU"), "the system's own loader comes last"
        return  # The test driver needs that loader too, so only Android's search can end with nothing.
    output = client.run(status=1)
    for reason in (f"{ORDERS[program][0]} lists no platform", "'empty' has no device", "CL_OUT_OF_RESOURCES"):
        assert reason in output


def test_a_library_that_does_not_load_is_passed_over(client: Client) -> None:
    (client.folder / "libOpenCL.so.1").write_text("not a library")
    client.install_driver("libOpenCL.so", "nvidia")
    assert client.run().startswith("NVIDIA")


def test_a_named_library_is_the_only_one_tried(client: Client) -> None:
    client.install_driver("libOpenCL.so.1", "nvidia")
    client.env["DLPRIM_OPENCL_LIBRARY"] = client.install_driver("vendor.so", "empty")
    assert "'empty' has no device" in client.run(status=1)
