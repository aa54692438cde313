"""The upload widget, given files as a browser sends them."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra.ir.files import locate
from amdgpu_ra.views.upload import Upload


def send(upload, name, content):
    file = {"name": name, "type": "", "size": len(content), "last_modified": 0}
    upload.button.set_state({"value": [file | {"content": memoryview(content)}]})


def test_the_default_stands_in_until_a_file_comes_and_the_list_picks_a_function():
    default = ra.load("saxpy")
    upload = Upload(default)
    assert upload.function is default
    send(upload, "call.mir", locate("call")[0].read_bytes())
    assert upload.function.is_entry
    upload.choice.value = "square"
    assert upload.function.name == "square"


def test_choosing_a_gpu_reads_the_file_again():
    upload = Upload()
    send(upload, "k.mir", b"name: k\nbody: |\n  S_ENDPGM 0\n")
    assert "names no GPU" in upload.message
    upload.gpu.value = "gfx90a"
    assert upload.function.gpu.name == "gfx90a"


def test_a_bad_file_is_not_hidden_by_the_default_and_its_name_stays_text():
    upload = Upload(ra.load("saxpy"))
    send(upload, "<b>.mir", b"V_NONSENSE 1\n")
    assert "&lt;b&gt;.mir:1: unknown opcode" in upload.children[-1].value
    with pytest.raises(ra.Error, match="no kernel is loaded"):
        _ = upload.function
