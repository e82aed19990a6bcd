"""Whatever happens to the cache, the result is right: each run of the client checks it."""

import os
import signal
from collections.abc import Callable
from pathlib import Path

import pytest
from conftest import Client

COMPILED = "compiled 1, loaded 0\n"
LOADED = "compiled 0, loaded 1\n"


@pytest.fixture(autouse=True)
def _on_a_mali(client: Client) -> None:
    client.env["DLPRIM_OPENCL_LIBRARY"] = client.install_driver("mali.so", "mali-g610")


@pytest.fixture
def entry(client: Client) -> Path:
    assert client.run().endswith(COMPILED)
    (only,) = client.cache.iterdir()
    return only


def flip(data: bytes, at: int) -> bytes:
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def with_checksum(body: bytes) -> bytes:
    checksum = 0xCBF29CE484222325
    for byte in body:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return checksum.to_bytes(8, "little") + body


DAMAGE: dict[str, Callable[[bytes], bytes]] = {
    "emptied": lambda data: b"",
    "cut in the key": lambda data: data[:100],
    "cut in the binary": lambda data: data[:-1000],
    "grown": lambda data: data + b"\0",
    "checksum flipped": lambda data: flip(data, 3),
    "key flipped": lambda data: flip(data, 100),
    "binary flipped": lambda data: flip(data, len(data) - 1000),
}


def test_a_damaged_entry_never_reaches_the_driver_and_is_replaced(client: Client, entry: Path) -> None:
    for name, damage in DAMAGE.items():
        entry.write_bytes(damage(entry.read_bytes()))
        assert client.run() == f"Mali Valhall: {COMPILED}", name
    assert client.run().endswith(LOADED)


def test_a_sound_entry_that_the_driver_refuses_is_replaced(client: Client, entry: Path) -> None:
    key = entry.read_bytes()[8:].partition(b"\0")[0]
    entry.write_bytes(with_checksum(key + b"\0" + b"not a program" * 20))
    output = client.run()
    assert "the driver refused the cached" in output
    assert output.endswith(COMPILED)
    assert client.run().endswith(LOADED)


def test_another_drivers_entry_is_not_used_even_under_the_right_name(client: Client, entry: Path) -> None:
    client.env["DLPRIM_OPENCL_LIBRARY"] = client.install_driver("adreno.so", "adreno-650")
    assert client.run().endswith(COMPILED)
    (own,) = set(client.cache.iterdir()) - {entry}
    own.write_bytes(entry.read_bytes())
    assert client.run() == f"Adreno: {COMPILED}"


def test_a_read_only_cache_is_read_and_left_alone(client: Client, entry: Path) -> None:
    # Permissions bind root only once it has given up this capability.
    launcher = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    client.cache.chmod(0o500)
    assert client.run(launcher=launcher).endswith(LOADED)
    client.env["DLPRIM_SCHEDULE"] = "desktop"
    assert "could not be saved" in client.run(launcher=launcher)
    assert list(client.cache.iterdir()) == [entry]
    client.env["DLPRIM_CACHE_DIR"] = str(client.cache / "below")
    assert "Permission denied" in client.run(launcher=launcher)
    client.cache.chmod(0o700)


def test_a_full_disk_leaves_nothing_behind(client: Client) -> None:
    assert "could not be saved" in client.run("full")
    assert list(client.cache.iterdir()) == []


def test_a_process_killed_mid_write_leaves_no_entry(client: Client) -> None:
    client.run("killed", status=-signal.SIGKILL)
    (remains,) = client.cache.iterdir()
    assert remains.suffix != ".dlprim"
    assert client.run() == f"Mali Valhall: {COMPILED}"
    assert client.run().endswith(LOADED)


def test_with_no_home_there_is_no_cache(client: Client) -> None:
    for name in ("HOME", "XDG_CACHE_HOME", "DLPRIM_CACHE_DIR"):
        client.env.pop(name, None)
    output = client.run()
    assert "name one in DLPRIM_CACHE_DIR" in output
    assert output.endswith(COMPILED)


def test_a_file_in_the_folders_place(client: Client) -> None:
    client.cache.write_text("mine")
    assert "not cached on disk" in client.run()
    assert client.cache.read_text() == "mine"


def test_eight_racing_processes_leave_one_sound_entry(client: Client) -> None:
    processes = [client.start() for _ in range(8)]
    outputs = {process.communicate()[0] for process in processes}
    assert [process.returncode for process in processes] == [0] * 8
    assert outputs <= {f"Mali Valhall: {COMPILED}", f"Mali Valhall: {LOADED}"}
    assert len(list(client.cache.iterdir())) == 1
    assert client.run().endswith(LOADED)


@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777])
def test_a_folder_that_others_can_write_is_not_used(client: Client, entry: Path, mode: int) -> None:
    before = entry.stat()
    client.cache.chmod(mode)
    output = client.run()
    assert "other users can write" in output
    assert output.endswith(COMPILED)
    assert entry.stat() == before


def test_an_entry_that_others_can_write_or_a_link_is_not_read(client: Client, entry: Path) -> None:
    entry.chmod(0o666)
    assert client.run().endswith(COMPILED)
    entry.symlink_to(entry.rename(client.folder / "elsewhere"))
    assert client.run().endswith(COMPILED)


def test_old_programs_make_room_and_other_files_stay(client: Client) -> None:
    client.cache.mkdir(mode=0o700)
    oldest, older, foreign = (client.cache / name for name in (f"{1:016}.dlprim.7-0", f"{2:016}.dlprim", "notes"))
    winners = client.cache / f"{3:016}.winners"
    for age, path in enumerate((winners, foreign, oldest, older)):
        path.touch()
        os.truncate(path, 200 << 20)
        os.utime(path, (age, age))
    client.run()
    assert (oldest.exists(), older.exists(), foreign.exists(), winners.exists()) == (False, True, True, True)
