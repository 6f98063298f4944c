"""`diff`: rows by identity, down to the value, each with its line."""

from runtimes import OLDER


def changes(box, *arguments):
    found = box.json("diff", *arguments, status=1)["changes"]
    return [(c["kind"], c["id"], *c["path"], c["origin"]["line"]) for c in found]


def between(box, old, new):
    for name, text in (("old", old), ("new", new)):
        box.profile(name, [])
        box.patch(name, "- insert:\n" + "".join(f"  {line}\n" for line in text))
    return changes(box, "old", "new")


def test_no_difference_exits_0(box):
    box.patch("web", "- {id: tool-web, disabled: true}\n")
    assert box.dshconf("diff", "web", status=0).stdout == "no differences\n"


def test_one_profile_is_compared_without_and_with_its_user_layers(box):
    box.patch("sdk", "- id: web\n  disabled: true\n  config:\n    searchProvider: mine\n- insert:\n  - id: new\n")
    assert set(changes(box, "sdk")) == {
        ("added", "web", "disabled", 2),
        ("removed", "web", "config", "fetchProvider", 3),
        ("changed", "web", "config", "searchProvider", 4),
        ("added", "new", 6),
    }


def test_an_overlay_applies_to_the_new_side(box):
    box.patch("sdk", "- {id: web, disabled: true}\n")
    overlay = box.write("x.yml", "- {id: web, disabled: false}\n")
    [change] = box.json("diff", "sdk", "sdk", "--patch", overlay)["changes"]
    assert (change["old"], change["new"], change["origin"]["file"]) == (True, False, str(overlay))


def test_only_the_row_that_moved_is_reported(box):
    rows = [f"- id: {name}" for name in "abcde"]
    assert between(box, rows, ["- id: new", *rows[1:], rows[0]]) == [("added", "new", 2), ("moved", "a", 7)]


def test_a_move_into_a_group_and_a_change_there(box):
    old = ["- {id: a, config: {n: 1}}", "- {id: g, group: true, config: [{id: gone}]}"]
    new = ["- id: g", "  group: true", "  config:", "    - id: a", "      config: {n: 2}"]
    assert between(box, old, new) == [("moved", "a", 5), ("changed", "a", "config", "n", 6), ("removed", "gone", 4)]


def test_repeated_ids_are_paired_by_likeness(box):
    old = ["- {id: a, name: p}", "- {id: a, name: q, config: {n: 1}}"]
    new = ["- {id: a, name: q, config: {n: 2}}"]
    assert between(box, old, new) == [("changed", "a", "config", "n", 2), ("removed", "a", 2)]


def test_values_compare_as_in_javascript_and_lists_by_item(box):
    old = ["- {id: a, config: {same: 1, kind: 1, list: [x, y, z], js: !!js one}}"]
    new = ["- {id: a, config: {list: [x, new, y, z], kind: true, same: 1.0, js: !!js two}}"]
    assert between(box, old, new) == [
        ("changed", "a", "config", "js", 2),
        ("changed", "a", "config", "kind", 2),
        ("added", "a", "config", "list", 1, 2),
    ]


def test_multi_line_text_is_a_text_diff(box):
    lines = ["- id: a", "  config:", "    text: |", *(f"      line {number}" for number in range(20))]
    between(box, lines, [line.replace("line 10", "line ten") for line in lines])
    shown = [line.strip() for line in box.dshconf("diff", "old", "new").stdout.splitlines()]
    assert "-line 10" in shown and "+line ten" in shown and "line 9" in shown and "line 2" not in shown


def test_inside_a_preset(box):
    preset = next(row for row in box.json("compose", "web")["entries"] if row["id"] == "preset-standard")
    plugins = preset["config"]["plugins"]
    next(row for row in plugins if row["id"] == "tool-web")["config"]["fetch"] = False
    gone = plugins.pop(0)
    file = box.patch("web", [{"id": "preset-standard", "config": preset["config"]}])
    changed, removed = box.json("diff", "web")["changes"]
    assert (changed["id"], changed["preset"], changed["path"]) == ("tool-web", "standard", ["config", "fetch"])
    assert '"fetch": false' in file.read_text().splitlines()[changed["origin"]["line"] - 1]
    assert (removed["kind"], removed["id"], removed["origin"]["file"]) == ("removed", gone["id"], str(file))


def test_inside_the_preset_folders_of_older_runtimes(box):
    box.use(OLDER[0])
    for name, fetch in (("old", "true"), ("new", "false")):
        box.profile(name, [])
        box.write(f"{name}/mine/agent.cordis.yml", f"- id: a\n  config:\n    fetch: {fetch}\n")
        config = {"includeShippedRoot": False, "roots": [{"path": str(box.root / name)}]}
        box.patch(name, [{"insert": [{"id": "roster", "name": "@deepseek-ai/dsh-agent-presets", "config": config}]}])
    assert changes(box, "old", "new")[1:] == [("changed", "a", "config", "fetch", 3)]
