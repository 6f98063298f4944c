"""Text for people follows the language, and nothing else does."""

import os
import re
import shutil
import sys
from gettext import NullTranslations

import pseudo_language
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandbox import ROOT

from dshconf.base import compiled_catalogs, language
from dshconf.base.messages import all_of, joined, listing, msg, plural, term
from dshconf.base.recognition import recalled
from dshconf.mount.trial_phrases import PHRASES, in_words
from dshconf.report.markdown import prose
from dshconf.report.terminal import fit, width, wrapped
from dshconf.report.translated_masks import masked_translation
from dshconf.secrets.masking import MASK, Secrets

TOKEN = "sk-" + "a1B2c3D4e5F6g7H8"
FAULTY = f"""
    - id: tool-wbe
      disabled: true
    - id: {TOKEN}x
      name: {TOKEN}
    - id: tool-web
      config: {{fetch: "false"}}
    - id: llm-deepseek
      config: {{baseURL: "http://user:hunter2pass@example.com/v1"}}
    - insert:
        - {{id: 插件, name: zebra-crossing/机密}}
"""


class Table(NullTranslations):
    def __init__(self, translations):
        super().__init__()
        self._catalog = translations

    def gettext(self, message):
        return self._catalog.get(message, message)


@pytest.fixture
def speak(monkeypatch):
    return lambda translations: monkeypatch.setattr(language, "catalog", Table(translations))


def in_pseudo(box, *arguments, **env):
    result = box.run([sys.executable, pseudo_language.__file__, *arguments], DSHCONF_LANG="zh", **env)
    assert "Traceback" not in result.stderr, result.stderr
    return result


@pytest.mark.parametrize(
    ("variables", "is_chinese"),
    [
        ("DSHCONF_LANG=zh LANG=en_US.UTF-8", True),
        ("DSHCONF_LANG=en LANGUAGE=zh_CN LANG=zh_CN.UTF-8", False),
        ("DSHCONF_LANG= LANGUAGE= LC_ALL= LANG=zh_CN.GBK", True),
        ("DSHCONF_LANG=zh-Hans", True),
        ("LANG=zh_TW.UTF-8", True),
        ("LANGUAGE=fr:zh_CN:en", True),
        ("LANGUAGE=en_GB:zh_CN", False),
        ("LC_ALL=C LANG=zh_CN.UTF-8", False),
        ("LC_MESSAGES=zh_SG LANG=de_DE", True),
        ("LANG=ja_JP.UTF-8", False),
        ("LANG=zhx", False),
    ],
)
def test_the_first_variable_with_a_value_chooses(variables, is_chinese):
    assert language.wants_chinese(dict(pair.split("=") for pair in variables.split())) == is_chinese


def test_a_sentence_gets_chinese_punctuation_and_spaces(speak):
    speak(
        {
            "{others} and {last}": "{others} 和 {last}",
            "it fails, since {cause}": "失败，因为 {cause}",
            "it is off": "已禁用",
            "key\x04search": "搜索",
        }
    )
    message = joined([msg("it fails, since {cause}", cause=msg("it is off")), listing(["a", "b", "文 件"])], ": ")
    assert message.render() == "失败，因为已禁用：a、b 和文 件"
    assert str(message) == "it fails, since it is off: a, b and 文 件"
    assert msg("it fails, since {cause}", cause=msg("dsh ends")).render() == "失败，因为 dsh ends"
    assert [term(context, "search").render() for context in ("key", "endpoint")] == ["搜索", "search"]


def test_a_stored_title_is_translated_only_if_all_of_it_is_known(speak):
    speak({"{row} runs the package {name}": "{row} 运行包 {name}", 'row "{row}"': '配置项 "{row}"'})
    assert recalled('row "a" runs the package b').render() == '配置项 "a" 运行包 b'
    assert recalled("some row runs the package b").render() == "some row runs the package b"


def test_english_loads_no_catalog(box):
    loaded = box.run([sys.executable, "-X", "importtime", "-m", "dshconf", "layers", "sdk"]).stderr
    assert "dshconf.base.language" in loaded
    assert not re.search(r"babel|compiled_catalogs|typer_words|translated_masks", loaded)


def test_a_checkout_notices_a_changed_translation(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled_catalogs, "SOURCES", tmp_path / "translations")
    monkeypatch.setattr(compiled_catalogs, "_PACKAGE", tmp_path)
    monkeypatch.setattr(language, "catalog", None)
    (tmp_path / "pyproject.toml").touch()
    source = tmp_path / "translations" / language.CHINESE / "base.po"
    source.parent.mkdir(parents=True)
    for seconds, text in ((3 * 10**9, "一"), (4 * 10**9, "二")):
        source.write_text(f'msgid "one"\nmsgstr "{text}"\n', encoding="utf-8")
        os.utime(source, (seconds, seconds))
        language.speak_chinese()
        assert msg("one").render() == text


@pytest.mark.slow
def test_output_for_programs_and_written_files_are_the_same_in_both_languages(box):
    looks = ["check sdk", "audit sdk", "why sdk web_fetch", "tools sdk", "plugins sdk", "layers sdk", "diff sdk"]
    looks += ["explain sdk tool-web", "services sdk", "profiles", "migrate sdk --dry-run", "check sdk --fix --dry-run"]
    commands = [f"{look} --format json" for look in looks]
    commands += ["report sdk --format json", "check sdk --format sarif", "audit sdk --format sarif", "compose sdk"]
    writes = ["snapshot sdk -o sdk.snapshot", "new work --from hardened", "check sdk --fix --unsafe-fixes --yes"]
    writes += ["set sdk tool-web config.search false --force", "checkpoint sdk", "undo sdk"]

    def outcome(run):
        for folder in (box.home, box.cwd):
            shutil.rmtree(folder)
            folder.mkdir()
        box.patch("sdk", FAULTY)
        answers = [run(*command.split()) for command in commands]
        assert all(answer.stdout for answer in answers)
        statuses = [run(*command.split()).returncode for command in writes]
        assert 2 not in statuses
        return (
            [(each.returncode, each.stdout) for each in answers],
            statuses,
            box.files(),
            box.cwd.joinpath("sdk.snapshot").read_bytes(),
        )

    translated = outcome(lambda *words: in_pseudo(box, *words))
    for file in (box.root / "user").rglob("*"):  # the history, the checkpoints and the caches
        if file.is_file():
            assert not re.search("文文|(\\\\u6587){2}", file.read_bytes().decode(errors="ignore")), file
    assert outcome(box.dshconf) == translated


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["check sdk", "audit sdk --format markdown", "audit sdk --format github", "report sdk"]
)
def test_a_translation_hides_what_english_hides_and_none_of_its_own_words(box, command):
    box.patch("sdk", FAULTY)
    english, translated = box.dshconf(*command.split()).stdout, in_pseudo(box, *command.split()).stdout
    assert "文" in translated
    assert translated.count(MASK) == english.count(MASK)
    for word in (TOKEN, "hunter2pass", "zebra-crossing", "机密"):
        assert translated.count(word) == english.count(word)


@given(
    st.lists(st.text('ab :,"中，', max_size=6), min_size=3, max_size=3), st.sampled_from(["X", "X\\S*", "X.*", " X"])
)
def test_whatever_a_mask_takes_from_the_english_is_not_in_the_translation(texts, pattern):
    first, before, after = texts
    inner = plural("{text} b", "{text} b {count}", 1, text=f"{before} X{after}")
    message = msg('a "{first}": {inner}, a', first=first, inner=inner)
    with pytest.MonkeyPatch.context() as patches:
        patches.setattr(language, "catalog", pseudo_language.Pseudo())
        shown = masked_translation(message, lambda text: re.sub(pattern, MASK, text))
    assert "X" not in shown
    assert shown.startswith("文") and MASK in shown


@pytest.mark.parametrize(
    "text", [f"密钥{TOKEN}无效", f"密钥：{TOKEN}。", "请求头Bearer abcDEF123456", "用--token abcDEF123456"]
)
def test_a_secret_is_found_where_it_touches_chinese(text):
    assert not re.search("a1B2|abcDEF", Secrets().scrub(text))


def test_in_chinese_markdown_only_the_users_words_become_code(speak):
    speak({})
    assert prose('配置项 "a b"、@me 已禁用，见 www.example.com。[x](y)中') == (
        "配置项 `a b`、`@me` 已禁用，见 `www.example.com`。`[x](y)中`"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "-h",
        "set -h",
        "mcp",
        "mcp add -h",
        "chek",
        "check --fox",
        "check --home",
        "check --format x",
        "rule a b",
        "rule",
    ],
)
def test_help_and_complaints_hold_no_english_sentence(box, command):
    result = in_pseudo(box, *command.split(), COLUMNS="200")
    shown = re.sub(r"`[^`]*`|dshconf [^文]*", "", result.stdout + result.stderr)
    assert "文" in shown
    assert re.findall(r"(?<![\w-])(?:[A-Z][a-z]{2,}\b|[a-z]+ [a-z]+ [a-z]+)", shown) == []


@given(st.text("ab 中文，。（", max_size=60), st.integers(8, 30))
def test_wrapping_needs_no_spaces_and_loses_nothing(text, columns):
    lines = wrapped(text, columns)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(width(line) <= columns for line in wrapped("中文，" * len(text), columns))
    assert width(fit(text, columns)) <= columns


def test_the_trials_phrases_are_those_of_its_javascript():
    files = [file for name in ("probe", "seal") for file in (ROOT / "bundles" / name).rglob("*js")]
    source = "\n".join(file.read_text(encoding="utf-8") for file in files)
    for phrase in PHRASES:
        assert re.search(".+".join(map(re.escape, re.split(r"\{\w+\}", phrase.template))), source), phrase
    said = re.findall(r"""(?:gaps\.add|\.skip|\.guard|deny)\((["`])([a-z].*?)\1[,)]""", source)
    assert len(said) > 20
    assert [text for _, text in said if in_words(text).template == "{text}"] == []


def test_clauses_are_joined_as_names_are_only_in_english(speak):
    speak({"{clauses} and {last}": "{clauses}，而且 {last}", "a": "甲", "b": "乙", "c": "丙"})
    clauses = [msg("a"), msg("b"), msg("c")]
    assert all_of(clauses).render() == "甲，乙，而且丙"
    for count in range(7):
        some = (clauses * 2)[:count]
        assert str(all_of(some, limit=3)) == str(listing(some, limit=3))


@pytest.mark.parametrize("command", ["check sdk", "disable sdk tool-todo --dry-run", "why sdk mine"])
def test_no_ascii_mark_joins_chinese_pieces(box, command):
    box.write("home/profiles/sdk/mine.mjs", "export function apply() {}")
    box.patch("sdk", "- {id: tool-wbe, disabled: true}\n- insert: [{id: mine, name: ./mine.mjs}]\n")
    done = box.dshconf(*command.split(), process=True, DSHCONF_LANG="zh")
    said = done.stdout + done.stderr
    assert "：" in said
    assert not re.findall(r"(?m).*(?:[\u4e00-\u9fff\]）](?:[:;,] | \(|\.$)|： \S).*", said)
