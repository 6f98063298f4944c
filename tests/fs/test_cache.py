from dshconf.base.messages import msg, plural
from dshconf.fs.cache import Cache
from dshconf.fs.machine import Machine


def cache_in(folder, **options):
    return Cache(Machine({"XDG_CACHE_HOME": str(folder)}, folder, folder, "linux"), "notes-1", **options)


def test_a_value_comes_back_only_under_its_own_key(tmp_path):
    cache = cache_in(tmp_path)
    cache.put(["笔记", 1], {"tools": ["记"]})
    assert cache.get(["笔记", 1]) == {"tools": ["记"]}
    assert cache.get(["笔记", 2]) is None


def test_a_message_comes_back_with_its_arguments(tmp_path):
    cache = cache_in(tmp_path)
    cache.put("key", [(msg("it lacks {tools}", tools=plural("{count} tool", "{count} tools", 2)),)])
    [[message]] = cache.get("key")
    assert str(message) == "it lacks 2 tools" and message.values() == [2]


def test_a_damaged_entry_counts_as_missing_even_if_it_is_still_json(tmp_path):
    cache = cache_in(tmp_path)
    cache.put("key", {"state": "failed"})
    [file] = cache.folder.iterdir()
    file.write_bytes(file.read_bytes().replace(b"failed", b"active"))
    assert cache.get("key") is None


def test_a_folder_that_cannot_be_made_only_loses_the_value(tmp_path):
    (tmp_path / "dshconf").touch()
    cache = cache_in(tmp_path)
    cache.put("key", 1)
    assert cache.get("key") is None


def test_the_number_of_entries_is_bounded(tmp_path):
    cache = cache_in(tmp_path, most_entries=8)
    for number in range(30):
        cache.put(number, number)
    assert 6 <= len(list(cache.folder.iterdir())) <= 8
