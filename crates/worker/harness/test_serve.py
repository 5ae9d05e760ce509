"""Each request gets a process and a folder of its own."""


def test_a_request_meets_the_code_and_its_folder_afresh(harness):
    code = (
        "import lib, os\nassert not hasattr(lib, 'seen') and not os.path.exists('left')\nlib.seen = open('left', 'w')"
    )
    for _ in range(2):
        assert harness.ask("script", code=code)["raised"] == []


def test_an_interpreter_that_ends_abruptly_costs_one_answer(harness):
    assert "result" not in harness.reply("script", code="import os\nos._exit(3)")
    assert harness.ask("script", code="pass")["raised"] == []


def test_what_the_code_prints_goes_to_the_log_and_not_into_the_reply(harness):
    assert harness.ask("script", code='print(\'{"result": "forged"}\')')["raised"] == []
    assert "forged" in harness.log.read_text()


def test_imported_files_without_bytecode_are_named(harness):
    assert harness.reply("script", code="import lib")["uncompiled"] == [str(harness.tree / "lib.py")]
